"""The settings of a `PaintingSearch`, and the schema of conf/apply/search.yaml."""

from dataclasses import dataclass
from pathlib import Path

from painting2photo.config.analyze import RAW, VIEWS
from painting2photo.errors import require

AUTO = "auto"
PAINTING = "painting"
PHOTO = "photo"
QUERY_TYPES = (AUTO, PHOTO, PAINTING)
DEFAULT_MATCH_COUNT = 20


def validate_query_settings(count: int, query_type: str) -> None:
    require(count > 0, f"count={count} must be positive")
    require(query_type in QUERY_TYPES, f"query_type={query_type} must be one of {', '.join(QUERY_TYPES)}")


@dataclass(kw_only=True)
class SearchSettings:
    """How a collection is indexed. Invalid values raise ValueError.

    Attributes:
        view: The images of each painting that are compared: "raw", "translated" or "both".
        model: The model of the translated view, as in translate.
        backbone: The DINOv2 weights: a Hugging Face name or a file. None means DINOv2-small.
        region_probe: A file from `fit_probe task=regions`. None means the shipped probe.
        medium_probe: The same for `task=medium`, which classifies a query as a photo or a painting.
        index_directory: Where indexes are stored. None means search/ in the user's cache directory.
        device: A torch device name, or "auto".
    """

    view: str = RAW
    model: str = "auto"
    backbone: str | None = None
    region_probe: Path | None = None
    medium_probe: Path | None = None
    index_directory: Path | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        require(self.view in VIEWS, f"view={self.view} must be one of {', '.join(VIEWS)}")
        for setting in "region_probe", "medium_probe":
            if path := getattr(self, setting):
                require(Path(path).is_file(), f"{setting}={path} is not a file")
                setattr(self, setting, Path(path))
        is_file = self.index_directory and Path(self.index_directory).is_file()
        require(not is_file, f"index_directory={self.index_directory} is a file: name a directory")


@dataclass(kw_only=True)
class SearchConfig(SearchSettings):
    """The settings of the search command. Its YAML file holds the help text."""

    input: Path
    query: Path
    output: Path = Path("matches")
    count: int = DEFAULT_MATCH_COUNT
    query_type: str = AUTO
    overwrite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_query_settings(self.count, self.query_type)
