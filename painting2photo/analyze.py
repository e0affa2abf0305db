"""python -m painting2photo.analyze input=scans output=out"""

from painting2photo.analysis.files import analyze_files
from painting2photo.analysis.summary_files import GALLERY_FILE_NAME
from painting2photo.cli.console import configure_logging, print_batch_summary
from painting2photo.cli.runner import run_hydra_command
from painting2photo.config.analyze import AnalyzeConfig


def run_analysis(config: AnalyzeConfig) -> None:
    configure_logging()
    jobs, failure_count = analyze_files(config)
    if failure_count < len(jobs):
        print(f"Gallery: {config.output / GALLERY_FILE_NAME}")
    print_batch_summary(jobs, failure_count, config.output)


def main() -> None:
    run_hydra_command("apply/analyze", AnalyzeConfig, run_analysis)


if __name__ == "__main__":
    main()
