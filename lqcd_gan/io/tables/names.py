"""What the name of a column means."""

import re

CHARGE = re.compile(
    r"(top|topo|topol|topological|t)?(q|charge)(q|t|l|top|topo|clov|clover|sym|5li|imp|flow|flowed|wf)?|top[co]"
)
DERIVED_FROM_CHARGE = re.compile(r"<?(q|charge)(\^?2|²|\*\*2|sq|squared)>?|\|q\||absq")
PLAQUETTE = re.compile(r"plaq|plaquette")

_LABEL = "(id|no|nr|num|number|idx|index|#)?"
CHAIN = re.compile(rf"(chain|stream|replica|replicum){_LABEL}")
NUMBER = re.compile(
    rf"[in]?(cfg|cnfg|conf|config|configuration|traj|trajectory|sweep|sweeps|update|iter|iteration){_LABEL}"
    r"|number"
)
FLOW_TIME = re.compile(r"(wilson|gradient)?flowtime|tflow|flowt|twf|tgf")
SMOOTHING_STEPS = re.compile(
    r"[in]?(cool|cooling|smear|smearing|stout|ape|flow)(steps?|sweeps?|level)|n(cool|smear|stout|ape|flow)"
)
BETA = re.compile(r"beta|β")
SETTING = re.compile(
    r"beta|β|kappa|κ|theta|θ|mass|temperature|ens|ensemble|lattice|volume|l|[nl][stxyz]|nc|n?colou?rs"
)

# These names have other meanings too, so the column's values must bear the name out.
LIKELY_CHAIN = re.compile(rf"(run|job|seed|walker|worker|rank|rep|series){_LABEL}")
LIKELY_NUMBER = re.compile(
    rf"[in]?(mc|md|hmc)?(step|sample|meas|measurement){_LABEL}|(mc|md)time|mdu|index|idx"
)
TIME = re.compile(r"t|time|tau|τ|t/a\^?2")

# Not measured on one field: how the program ran, or a summary of the rows so far.
BOOKKEEPING = re.compile(
    r".*(time|sec|wall|elapsed|cpu|date|memory|acc|rate|running|cumul|err|stepsize).*|eps|epsilon|dt|dtau"
)


def has_role(name: str, role: re.Pattern) -> bool:
    """Whether a name fits one of the patterns above, whatever its case, spacing and remark in brackets."""
    bare = re.split(r"[(\[]", name.rpartition("/")[2] if name.startswith("/") else name, maxsplit=1)[0]
    return role.fullmatch(re.sub(r"""[\s_.:"'-]""", "", bare.lower())) is not None
