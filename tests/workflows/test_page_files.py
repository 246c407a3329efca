import pytest

from lqcd_gan.errors import InputError
from lqcd_gan.report import canvas
from lqcd_gan.workflows.analysis.page_files import write_figures, write_page


def page(title, out):
    return write_page(title, [], [], out)


def test_an_untouched_report_is_replaced(tmp_path):
    page("first", tmp_path)
    assert page("second", tmp_path) == tmp_path / "report.html"
    assert ["second" in path.read_text() for path in tmp_path.glob("*.html")] == [True]


def test_edited_reports_stay_and_the_new_one_goes_beside_them(tmp_path):
    edited = {}
    for expected in ("report.html", "report.new.html", "report.new2.html"):
        path = page("draft", tmp_path)
        assert path.name == expected
        edited[path] = path.read_text() + "<p>My remarks</p>"
        path.write_text(edited[path])
    page("draft", tmp_path)
    assert "final" in page("final", tmp_path).read_text()
    assert {path: path.read_text() for path in edited} == edited
    assert len(list(tmp_path.glob("*.html"))) == 4


def test_an_edited_figure_stays(tmp_path):
    plots = [canvas.Plot("history", "", canvas.panels(("x", "y"))[0])]
    figure = write_figures(plots, tmp_path) / "history.pdf"
    edited = figure.read_bytes() + b"% a note"
    figure.write_bytes(edited)
    write_figures(plots, tmp_path)
    assert figure.read_bytes() == edited
    assert {path.name for path in figure.parent.iterdir()} == {
        "history.pdf",
        "history.new.pdf",
        "history.png",
    }


def test_a_report_from_an_earlier_version_is_put_aside(tmp_path):
    (tmp_path / "report.html").write_text(earlier := f"{canvas.CREATOR}, perhaps with remarks")
    assert page("new", tmp_path) == tmp_path / "report.html"
    assert (tmp_path / "report.old.html").read_text() == earlier


def test_a_strangers_file_is_refused(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        page("new", tmp_path)
