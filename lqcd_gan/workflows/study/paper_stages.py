"""What a study needs beyond its first generator in order to repeat all of Gao, Ying and Zhang."""

import dataclasses
from collections.abc import Mapping

from lqcd_gan import gan, stats
from lqcd_gan.errors import InputError
from lqcd_gan.settings import UNCHOSEN
from lqcd_gan.workflows.generators.training_config import RECIPES
from lqcd_gan.workflows.simulation.ensemble import Job
from lqcd_gan.workflows.study.stages import EnsembleStage, TrainingStage

_CONFIGS_PER_SCALE_CONFIG, _LEAST_SCALE_CONFIGS = 16, 10  # loops cost more than all else on a field
_SMALLER_TRAINING_SETS = (80 / 300, 160 / 300, 240 / 300)


@dataclasses.dataclass(frozen=True)
class Stages:
    """The mappings are by recipe.

    Attributes:
        scale: A short ensemble of its own with Wilson loops.
        charges: The generators of charges; the study's first generator is the first.
        smaller: Those on smaller training sets.
        fields: The generators of densities.
    """

    scale: EnsembleStage
    charges: Mapping[str, TrainingStage]
    smaller: Mapping[str, list[TrainingStage]]
    fields: Mapping[str, TrainingStage]

    def trainings(self) -> list[TrainingStage]:
        return [
            *self.charges.values(),
            *(each for row in self.smaller.values() for each in row),
            *self.fields.values(),
        ]


def further_stages(monte_carlo: EnsembleStage, generator: TrainingStage, configs: int) -> Stages:
    """Plans them for a run of `configs` measurements, and refuses flags that would fail hours later."""
    settings, size = monte_carlo.job.settings, generator.size
    if size < gan.MIN_CHARGES or configs - size < gan.MIN_CHARGES:
        raise InputError(
            f"--whole_paper trains on --training_configs={size} and tests on the other {configs - size}; "
            f"each needs at least {gan.MIN_CHARGES}, or add --nowhole_paper"
        )
    if "densities" not in settings.save:
        raise InputError(
            "--whole_paper trains on charge densities; add them to --save, or add --nowhole_paper"
        )
    if stats.choose_scale(settings.su3_beta, settings.spacing_fm) is None:
        raise InputError(
            "--whole_paper compares results in MeV, and no scale is known; give --spacing_fm, "
            "or add --nowhole_paper"
        )

    def training(prefix: str, size: int, recipe: str, target: str = "charge") -> TrainingStage:
        chosen = dataclasses.replace(generator.config, recipe=recipe, target=target)
        return TrainingStage(
            generator.folder.with_name(f"{prefix}-{size}-{recipe}"), chosen, size, settings.lattice
        )

    with_loops = dataclasses.replace(
        settings,
        configs=max(_LEAST_SCALE_CONFIGS, configs // _CONFIGS_PER_SCALE_CONFIG),
        seed=generator.config.seed ^ 1,
        start="hot",
        chains=UNCHOSEN,
        earlier_chains=(),
        save=("loops",),
    )
    scale = Job(with_loops, monte_carlo.job.split)
    sizes = [
        smaller for share in _SMALLER_TRAINING_SETS if (smaller := round(share * size)) >= gan.MIN_CHARGES
    ]
    first = generator.config.recipe
    return Stages(
        EnsembleStage(monte_carlo.folder.with_name("scale"), scale),
        {first: generator}
        | {recipe: training("model", size, recipe) for recipe in RECIPES if recipe != first},
        {recipe: [training("model", smaller, recipe) for smaller in sizes] for recipe in RECIPES},
        {recipe: training("fields", size, recipe, "density") for recipe in RECIPES},
    )
