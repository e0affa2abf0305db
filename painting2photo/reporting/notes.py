"""Sentences that qualify a table: what the runs were compared with, and how they differ."""

from painting2photo.reporting.runs import SHORT_HASH_LENGTH, Method, Run

RAW_LABEL = "raw paintings"
SEED_NOTE = "± is the standard deviation over seeds."


def describe_reference(run: Run) -> str:
    """Describe the photos and the network of the run's KID and FID."""
    reference = run.results.details.get("reference")
    if reference is None:
        return "The reference was not stored, and may include training photos."
    network = reference["networks"]["inception"]
    return (
        f"Reference {reference['hash'][:SHORT_HASH_LENGTH]}: {reference['test_photos']} test photos and "
        f"{reference['training_photos']} training photos, "
        f"on {network['name']} with weights {network['hash'][:SHORT_HASH_LENGTH]}."
    )


def describe_unequal_steps(methods: list[Method]) -> str:
    """List each method's training steps if any two runs differ in them. Otherwise return an empty string."""
    all_step_counts: set[int] = set()
    descriptions = []
    for method in methods:
        results = [run.results for run in method.runs]
        step_counts = {result.steps for result in results if result.steps is not None}
        if not step_counts:
            continue
        all_step_counts |= step_counts
        description = f"{method.label}: {min(step_counts)}"
        if len(step_counts) > 1:
            description += f" to {max(step_counts)}"
        if any(result.max_time or result.recipe.get("trainer.max_time") for result in results):
            description += ", with trainer.max_time"
        if any(result.stopped_early for result in results):
            description += ", stopped early"
        descriptions.append(description)
    if len(all_step_counts) < 2:
        return ""
    return f"The runs trained for unequal numbers of steps ({'; '.join(descriptions)})."


def join_sentences(sentences: list[str]) -> str:
    """Join the non-empty `sentences`, each once."""
    return " ".join(dict.fromkeys(filter(None, sentences)))
