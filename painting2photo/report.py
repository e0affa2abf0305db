"""python -m painting2photo.report input=outputs/ablations output=report"""

import sys

from painting2photo.cli.console import configure_logging
from painting2photo.cli.runner import pause_garbage_collection, run_hydra_command
from painting2photo.config.report import ReportConfig


def run_report(config: ReportConfig) -> None:
    configure_logging()
    with pause_garbage_collection():
        from painting2photo.reporting.builder import write_report

    unreadable_count = write_report(config)
    print(f"Wrote {config.output / 'index.html'}")
    if unreadable_count:
        sys.exit(1)


def main() -> None:
    run_hydra_command("apply/report", ReportConfig, run_report)


if __name__ == "__main__":
    main()
