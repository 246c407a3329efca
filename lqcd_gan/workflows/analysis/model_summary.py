"""What a model is and how good it is, in words and as data."""

from typing import Any

from lqcd_gan import io, stats
from lqcd_gan.stats.generated.errors import UNRELIABLE_TRAINING, generator_doubt


def training_q2_of(training: io.TrainingSet) -> stats.Estimate:
    """The ⟨Q²⟩ that a model records of its training set."""
    return stats.Estimate(training.q2, training.q2_error, UNRELIABLE_TRAINING if training.warnings else None)


def generator_q2_of(training: io.TrainingSet, generator: io.GeneratorCheck) -> stats.Estimate:
    """The ⟨Q²⟩ that a model records of itself."""
    return stats.Estimate(
        generator.q2, generator.q2_error, generator_doubt(model_warnings(training, generator))
    )


def summarize_model(info: io.ModelInfo) -> tuple[str, dict[str, Any]]:
    """Returns the lines to print and the fields of `--json`, for a finished model or a checkpoint."""
    training, generator = info.training, info.generator
    training_q2 = training_q2_of(training)
    lines = [
        "Target {target}, recipe {recipe}, seed {seed}, ".format_map(info.flags) + f"{info.steps} steps",
        f"Training set: ⟨Q²⟩ = {training_q2}, from {training.size} charges",
    ]
    data = {**info.flags, "steps": info.steps, "n": training.size, "training_q2": training_q2.as_json()}
    if generator is not None:
        generator_q2 = generator_q2_of(training, generator)
        bias = stats.Estimate(generator.q2 - training.q2, generator.q2_error, training_q2.doubt)
        lines.append(f"Generator:    ⟨Q²⟩ = {generator_q2}, a bias of {bias.value / training.q2:+.0%}")
        data["generator_q2"], data["bias"] = generator_q2.as_json(), bias.as_json()
        data |= {"copy_correlation": generator.copy_correlation, "correction": generator.correction}
        data["passed"] = not generator.failures
        if generator.correction is not None:
            lines.append(imposed_charge_note(generator))
        lines.append(f"Checks against the training set: {'FAILED' if generator.failures else 'passed'}")
    warnings = model_warnings(training, generator)
    lines += [f"Warning: {warning}" for warning in warnings]
    return "\n".join(lines), {**data, "warnings": warnings}


def model_warnings(training: io.TrainingSet, generator: io.GeneratorCheck | None) -> tuple[stats.Notice, ...]:
    """What a user of the model or of its samples must know."""
    real = training_q2_of(training)
    generated = stats.Estimate(generator.q2, generator.q2_error) if generator else real
    return stats.generator_notices(
        real, generated, training.warnings, generator.failures if generator else ()
    )


def imposed_charge_note(generator: io.GeneratorCheck) -> str:
    """Says that the near-integer charges of a model's fields are not its own doing."""
    return (
        "Near-integer charges are imposed, not learned: a constant shift changes a typical field by "
        f"{generator.correction:.1%} in norm."
    )
