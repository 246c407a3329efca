"""Where generated data came from: what a saved model and its samples say about their origin.

Generated charges are not new measurements. Whoever quotes a number from them needs the error of the
training set and the generator's bias, so both travel with every model and every file of samples.
"""

import dataclasses

from lqcd_gan.definitions import Definition


@dataclasses.dataclass(frozen=True)
class TrainingSet:
    """The Monte Carlo charges that a model learned from.

    Attributes:
        size: Number of charges.
        digest: SHA-256 of the charges and their places in Monte Carlo time, in hexadecimal.
        q2: <Q^2>.
        q2_error: Standard error of `q2`, autocorrelation included.
        tau_int_q2: Integrated autocorrelation time of Q^2, in measurements.
        lattice: Extents, time first, or None if unknown.
        beta: Inverse coupling, or None if unknown.
        spacing_fm: Lattice spacing in fm if one was given; None leaves it to be derived from `beta`.
        spacing_error_fm: The error that was given with `spacing_fm`, if any.
        flow_time: Flow time of the charges in lattice units, or None if unknown.
        sector_spacing: Z, the distance between the peaks of the charges.
        has_peaks: Whether most charges lie on those peaks.
        warnings: Reasons to distrust `q2_error`. They hold for everything generated from this set.
        colors: N of SU(N), or None if unknown.
        flow: How the fields were smoothed. Like the next, it is known only if `flow_time` is.
        charge_definition: The discretisation of Q.
    """

    size: int
    digest: str
    q2: float
    q2_error: float
    tau_int_q2: float
    lattice: tuple[int, ...] | None = None
    beta: float | None = None
    spacing_fm: float | None = None
    spacing_error_fm: float | None = None
    flow_time: float | None = None
    sector_spacing: float = 1.0
    has_peaks: bool = False
    warnings: tuple[str, ...] = ()
    colors: int | None = None
    flow: str = "wilson"
    charge_definition: str = "clover"

    @property
    def definition(self) -> Definition | None:
        """What the charges are; None if they came from a table."""
        if self.flow_time is None:
            return None
        return Definition(self.colors or (3 if self.beta else None), self.flow, self.charge_definition)


@dataclasses.dataclass(frozen=True)
class GeneratorCheck:
    """A trained generator, measured on a large sample of its own.

    Attributes:
        q2: The generator's <Q^2>. Its difference from the training set's is the generator's bias.
        q2_error: Standard error of `q2`, from the scatter of independent rows.
        row_length: Charges in a row. Rows are independent; the charges within one are not.
        row_scatter: Standard deviation of one row's mean Q^2. The sampling error of <Q^2> over n
            generated charges is `row_scatter * sqrt(row_length / n)`.
        copy_correlation: Median over generated rows of the correlation with the nearest training row.
            Near 1, the generator repeats its training set. None for fields.
        correction: The median change in norm that imposes a field's charge; None if none is imposed.
        failures: The checks against the training set that it failed, a sentence each.
    """

    q2: float
    q2_error: float
    row_length: int
    row_scatter: float
    copy_correlation: float | None = None
    correction: float | None = None
    failures: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Provenance:
    """The origin of a file of generated charges.

    Attributes:
        training: The training set.
        generator: The generator's own measured distribution.
        recipe: Name of the training recipe.
        steps: Training steps taken.
        model_seed: Seed of the training.
        seed: Seed of the sampling.
        count: Number of samples written.
        version: Version of lqcd-gan that wrote them.
        target: "charge", or "density" for fields.
        sector: The charge that all fields were selected for, if any. They then say nothing about χ.
    """

    training: TrainingSet
    generator: GeneratorCheck
    recipe: str
    steps: int
    model_seed: int
    seed: int
    count: int
    version: str
    target: str = "charge"
    sector: int | None = None

    @property
    def bias(self) -> float:
        """The generator's <Q^2> less the training set's."""
        return self.generator.q2 - self.training.q2
