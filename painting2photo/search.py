"""python -m painting2photo.search input=scans query=photo.jpg"""

import sys

from painting2photo.analysis.search.files import get_table_path, search_files
from painting2photo.cli.console import configure_logging
from painting2photo.cli.runner import run_hydra_command
from painting2photo.config.search import SearchConfig


def run_search(config: SearchConfig) -> None:
    configure_logging()
    update, jobs, failure_count = search_files(config)
    print(f"Files searched: {update.image_count}. Images newly indexed: {update.indexed_count}.")
    if len(jobs) > 1:
        print(f"Wrote the matches of {len(jobs) - failure_count} of {len(jobs)} queries to {config.output}")
    elif not failure_count:
        print(f"Wrote {get_table_path(jobs[0])} and {jobs[0].target}")
    if failure_count or update.errors:
        sys.exit(1)


def main() -> None:
    run_hydra_command("apply/search", SearchConfig, run_search)


if __name__ == "__main__":
    main()
