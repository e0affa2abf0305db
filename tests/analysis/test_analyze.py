"""The analyze command, its probes and its evaluators, on tiny random networks. A disc stands for a bird."""

import csv
import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw
from pycocotools.coco import COCO
from safetensors.torch import save_file
from timm.models.vision_transformer import VisionTransformer

from painting2photo.analysis.analyzer import Analyzer
from painting2photo.analysis.bird_finder import BirdFinder
from painting2photo.analysis.detectors import BirdDetector, Detections
from painting2photo.analysis.evaluators import score_birds
from painting2photo.analysis.exports import AnalyzedScan, render_gallery
from painting2photo.analysis.probe_fitting import choose_threshold
from painting2photo.analysis.scan_analysis import Bird, ScanAnalysis, convert_rect_to_polygon
from painting2photo.analysis.tiles import list_windows
from painting2photo.config.analyze import AnalysisSettings
from painting2photo.features.token_probe import TokenProbe
from painting2photo.regions.probabilities import MARK_CLASSES, SURFACE_CLASSES
from painting2photo.regions.scan_regions import Rect
from tests.conftest import call_command

TOKEN_WIDTH = 64
GENRE_COLORS = {"bird": "red", "flower": "yellow", "landscape": None}


def draw_disc(color, size=(80, 64), center=None, radius=22):
    image = Image.fromarray(np.random.default_rng(0).integers(100, 130, (*size[::-1], 3), np.uint8))
    if color:
        ImageDraw.Draw(image).circle(center or (size[0] / 2, size[1] / 2), radius, color)
    return image


def save_detector(directory, labels=("cat", "bird")):
    """A DETR whose every query is its second class, in a centered box of 0.73 times the image's size."""
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[4] * 4, depths=[1] * 4, layer_type="basic", out_features=["stage4"]
    )
    sizes = {
        "d_model": 32,
        "encoder_ffn_dim": 8,
        "decoder_ffn_dim": 8,
        "encoder_layers": 1,
        "decoder_layers": 1,
    }
    config = transformers.DetrConfig(
        backbone_config=backbone, num_queries=3, id2label=dict(enumerate(labels)), **sizes
    )
    model = transformers.DetrForObjectDetection(config)
    for layer, bias in (
        (model.class_labels_classifier, [0, 5, 0]),
        (model.bbox_predictor.layers[-1], [0, 0, 1, 1]),
    ):
        layer.weight.data.zero_()
        layer.bias.data = torch.tensor(bias).float()
    model.save_pretrained(directory)
    transformers.DetrImageProcessor().save_pretrained(directory)
    return directory


@pytest.fixture(scope="module")
def model_files(tmp_path_factory, labeled_dataset):
    """The settings that name files. fit_probe fits the genre, motif and bird probes."""
    directory = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    backbone = directory / "dinov2.safetensors"
    network = VisionTransformer(
        28, 14, embed_dim=TOKEN_WIDTH, depth=12, num_heads=1, mlp_ratio=1, init_values=0.1
    )
    save_file(network.state_dict(), backbone)
    for task, colors in {"genre": GENRE_COLORS, "motif": {"red": "red", "blue": "blue"}}.items():
        for name, color in colors.items():
            (directory / task / name).mkdir(parents=True)
            for index in range(3):
                draw_disc(color, radius=20 + index).save(directory / task / name / f"{index}.png")
    inputs = {"genre": directory / "genre", "motif": directory / "motif", "bird": labeled_dataset}
    for task, source in inputs.items():
        arguments = f"task={task}", f"input={source}", f"backbone={backbone}"
        assert call_command("fit_probe", *arguments, f"output={directory / task}.safetensors") == 0
    TokenProbe(
        task="regions",
        classes=SURFACE_CLASSES + MARK_CLASSES,
        backbone=str(backbone),
        layers=["block0"],
        scale=256,
        weight=torch.zeros(5, TOKEN_WIDTH),
        bias=torch.tensor([9.0, 0, 9, 0, 0]),
    ).save(directory / "regions.safetensors")
    tasks = {"genre_probe": "genre", "classifier": "motif", "bird_probe": "bird", "region_probe": "regions"}
    files = {setting: str(directory / f"{task}.safetensors") for setting, task in tasks.items()}
    return files | {"detector": str(save_detector(directory / "detr"))}


@pytest.fixture(scope="module")
def analyzer(model_files):
    return Analyzer(AnalysisSettings(**model_files, view="raw"))


@pytest.fixture
def arguments(model_files, tmp_path):
    """The command line for scans/, which holds one image of each genre."""
    (tmp_path / "scans").mkdir()
    for genre, color in GENRE_COLORS.items():
        draw_disc(color).save(tmp_path / "scans" / f"{genre}.png")
    return ["analyze", "input=scans", "view=raw", *(f"{key}={value}" for key, value in model_files.items())]


def read_rows(directory="out"):
    with Path(directory, "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def compute_iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_outputs_agree_in_scan_pixels(run_command, arguments):
    draw_disc("red", (1500, 1200), radius=410).save("scans/bird.png")
    run_command(*arguments)
    bird_row, _, landscape_row = read_rows()
    assert (bird_row["genre"], bird_row["motif_1"], bird_row["bird_count"]) == ("bird", "red", "1")
    assert (bird_row["width"], bird_row["area_width"]) == ("1500", "1500")
    assert (landscape_row["genre"], landscape_row["bird_count"]) == ("landscape", "0")
    assert landscape_row["motif"] == landscape_row["motif_1"] == ""

    coco = COCO("out/annotations.json")
    (annotation,) = coco.loadAnns(coco.getAnnIds(imgIds=1, catIds=coco.getCatIds(["bird"])))
    coco_mask = coco.annToMask(annotation) > 0
    png_mask = np.asarray(Image.open(Path("out", annotation["mask_file"])))
    disc = np.asarray(Image.open("scans/bird.png"))[..., 0] == 255
    assert compute_iou(coco_mask, png_mask) > 0.99
    assert compute_iou(coco_mask, disc) > 0.9
    assert annotation["area"] == pytest.approx(coco_mask.sum(), rel=0.01)
    assert annotation["bbox"] == pytest.approx([340, 190, 820, 820], abs=40)


def test_damaged_file_and_pages(run_command, arguments):
    Path("scans/broken.jpg").write_bytes(b"not an image")
    draw_disc("red").save("scans/album.tif", save_all=True, append_images=[draw_disc(None)])
    Image.new("RGB", (1, 1)).save("scans/dot.png")
    Image.new("RGB", (70_000, 2)).save("scans/strip.png")
    assert "broken.jpg" in run_command(*arguments, code=1).err
    rows = read_rows()
    assert [(row["page"], row["genre"]) for row in rows[:2]] == [("1", "bird"), ("2", "landscape")]
    assert len(rows) == 7
    assert "<pre>broken.jpg</pre>" in Path("out/index.html").read_text()
    Path("scans/broken.jpg").unlink()
    Path("scans/dot.png").unlink()
    assert "match no input: 1" in run_command(*arguments).out
    assert len(read_rows()) == 6 and Path("out/images/dot.jpg").exists()


def test_interrupted_run_resumes(run_command, arguments, monkeypatch):
    analyze_decoded_image, analyzed_images = Analyzer.analyze_decoded_image, []

    def interrupt_second_call(self, image):
        analyzed_images.append(image)
        if len(analyzed_images) == 2:
            raise KeyboardInterrupt
        return analyze_decoded_image(self, image)

    monkeypatch.setattr(Analyzer, "analyze_decoded_image", interrupt_second_call)
    run_command(*arguments, "output=scans/out", code=130)
    assert len(read_rows("scans/out")) == 1
    run_command(*arguments, "output=scans/out")
    assert (len(read_rows("scans/out")), len(analyzed_images)) == (3, 4)

    mask_path = Path("scans/out/images/bird.bird01.png")
    mask_path.unlink()
    run_command(*arguments, "output=scans/out")
    assert mask_path.exists() and len(analyzed_images) == 5
    draw_disc(None).save("scans/bird.png")
    run_command(*arguments, "output=scans/out")
    assert not mask_path.exists() and read_rows("scans/out")[0]["bird_count"] == "0"


def test_other_results_and_edited_files_are_kept(run_command, assert_command_fails, arguments):
    run_command(*arguments)
    assert "another model, setting or command" in assert_command_fails(*arguments, "tiles=false")
    Path("other").mkdir()
    shutil.copy("scans/bird.png", "other/new.png")
    assert "another input" in assert_command_fails(*arguments, "input=other")
    Path("out/results.csv").write_text("my notes")
    assert "results.csv was edited" in assert_command_fails(*arguments)
    assert Path("out/results.csv").read_text() == "my notes"
    run_command(*arguments, "overwrite=true")
    assert len(read_rows()) == 3

    record = json.loads(Path("out/images/bird.json").read_bytes())
    Path("out/images/bird.json").write_text(json.dumps(record | {"format": 2}))
    assert "newer release" in assert_command_fails(*arguments)
    Path("out/images/bird.json").write_text("{}")
    assert "bird.json exists and is not marked" in assert_command_fails(*arguments)


def test_invalid_settings(assert_command_fails, arguments, model_files, tmp_path):
    assert "view=side" in assert_command_fails(*arguments, "view=side")
    assert "is not a file" in assert_command_fails(*arguments, "classifier=missing.safetensors")
    assert "not task=genre" in assert_command_fails(*arguments, f"genre_probe={model_files['bird_probe']}")
    assert "detector=DIRECTORY" in assert_command_fails(*arguments, "detector=scans")
    save_detector(tmp_path / "pets", ("cat", "dog"))
    assert "no class named bird" in assert_command_fails(*arguments, "detector=pets")
    assert not Path("out/results.csv").exists()


def test_yaml_defaults_match_the_api():
    values = yaml.safe_load((Path(__file__).parents[2] / "conf/apply/analyze.yaml").read_text())
    assert dataclasses.asdict(AnalysisSettings()).items() <= values.items()


def test_finetuned_probes_and_hub_classifier(
    run_command, arguments, labeled_dataset, tiny_evaluator_overrides
):
    import transformers

    for task in "classification", "segmentation":
        overrides = f"task={task}", "backbone=resnet50", f"dataset.root={labeled_dataset}"
        run_command("finetune", *overrides, *tiny_evaluator_overrides, f"output={task}.safetensors")
    run_command(*arguments, "classifier=classification.safetensors", "detector=segmentation.safetensors")
    assert (read_rows()[0]["motif"], read_rows()[0]["bird_count"]) == ("red", "1")

    labels = dict(enumerate(["=iris", "pine, conifer", "reed"]))
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], id2label=labels)
    model = transformers.ResNetForImageClassification(config)
    model.classifier[1].weight.data.zero_()
    model.classifier[1].bias.data = torch.tensor([0.2, 0.1, 0])
    model.save_pretrained("classifier")
    transformers.ConvNextImageProcessor().save_pretrained("classifier")
    run_command(*arguments, "classifier=classifier", "output=hub")
    assert [read_rows("hub")[0][key] for key in ("motif", "motif_1", "motif_2")] == [
        "unknown",
        "'=iris",
        "pine",
    ]


def test_view_selects_the_classified_images(model_files, trained_run_directory):
    probabilities = []
    for view in "raw", "translated", "both":
        settings = AnalysisSettings(**model_files, view=view, model=str(trained_run_directory))
        probabilities.append(Analyzer(settings).analyze_image(draw_disc("red")).motif_probabilities["red"])
    raw, translated, both = probabilities
    assert min(raw, translated) < both < max(raw, translated)


def test_api_uses_upright_pixels_and_rect(analyzer):
    scan = Image.new("RGB", (300, 200), "white")
    scan.paste(draw_disc("red"), (200, 20))
    stored = scan.transpose(Image.Transpose.ROTATE_90)
    stored.getexif()[ExifTags.Base.Orientation] = 6
    analysis = analyzer.analyze_image(stored, rect=[200, 20, 80, 64])
    assert (analysis.size, analysis.rect) == ((300, 200), (200, 20, 80, 64))
    assert analysis.birds[0].rect == pytest.approx((218, 30, 45, 45), abs=3)
    parsed = ScanAnalysis.parse(json.loads(json.dumps(analysis.serialize())))
    assert parsed.birds[0].polygons == analysis.birds[0].polygons


class LargeDiscDetector(BirdDetector):
    """Detects the red pixels only if their box is at least a tenth of the image's width."""

    def detect_birds(self, image):
        boxes = [box for box in [image.getchannel("R").point(lambda value: value == 255).getbbox()] if box]
        boxes = [box for box in boxes if box[2] - box[0] >= image.width / 10]
        return Detections(torch.tensor(boxes).float().view(-1, 4), torch.ones(len(boxes)))


def test_tiles_find_a_small_bird_in_a_scroll(analyzer):
    scroll = draw_disc("red", (3000, 600), (2700, 100), 35)
    segmenter, rect = analyzer.bird_finder.segmenter, Rect(0, 0, *scroll.size)
    assert not BirdFinder(LargeDiscDetector(), segmenter, tiles=False).find_birds([scroll], rect)
    (bird,) = BirdFinder(LargeDiscDetector(), segmenter).find_birds([scroll], rect)
    assert bird.rect.box == pytest.approx((2665, 65, 2735, 135), abs=6)


@given(st.tuples(st.integers(1, 900), st.integers(1, 900)), st.integers(32, 500))
def test_windows_cover_the_image(size, side):
    is_covered = np.zeros(size, bool)
    for left, top, right, bottom in list_windows(size, side):
        assert right <= size[0] and bottom <= size[1] and max(right - left, bottom - top) <= side + 1
        is_covered[left:right, top:bottom] = True
    assert is_covered.all()


def test_threshold_excludes_uncertain_errors():
    logits = torch.tensor([[0.9, 0.1], [0.8, 0.2], [0.6, 0.4], [0.55, 0.45]]).log()
    result = choose_threshold(logits, torch.tensor([0, 0, -1, 0]))
    assert (result["threshold"], result["labeled_count"], result["correct_count"]) == (0.7, 2, 2)


def test_bird_scores():
    target = np.zeros((100, 100), bool)
    target[:20, :20] = target[50:70, 50:70] = True
    rects = Rect(0, 0, 20, 20), Rect(80, 0, 10, 10)
    birds = [Bird(rect, 1, [convert_rect_to_polygon(rect)]) for rect in rects]
    assert score_birds(birds, target) == {"found": (1, 2), "other_boxes": (1, 1), "iou": (400, 900)}


def test_evaluators_report_intervals(run_command, model_files, labeled_dataset, tiny_evaluator_overrides):
    directory = Path(model_files["classifier"]).parent
    common = [f"dataset.root={labeled_dataset}", f"input={labeled_dataset / 'testA'}", "logger=csv"]
    motif_settings = {
        "dinov2.classifier": model_files["classifier"],
        "dinov2.backbone": directory / "dinov2.safetensors",
        "dinov2.label_column": "label",
        "resnet50.plants": directory / "motif",
    }
    overrides = [f"evaluator.more.motifs_{key}={value}" for key, value in motif_settings.items()]
    run_command(
        "evaluate", "evaluator=motifs", *common, *tiny_evaluator_overrides, *overrides, "output=runs/a"
    )
    scores = json.loads(Path("runs/a/results.json").read_bytes())["translated"]
    assert scores["motifs_dinov2/accuracy_low"] == scores["motifs_resnet50/accuracy_both"] == 1

    overrides = [f"evaluator.more.birds.{key}={model_files[key]}" for key in ("detector", "bird_probe")]
    run_command(
        "evaluate",
        "evaluator=birds",
        *common,
        *overrides,
        "evaluator.more.birds.backbone=null",
        "output=runs/b",
    )
    scores = json.loads(Path("runs/b/results.json").read_bytes())["raw"]
    assert 0.4 < scores["birds/iou_low"] < scores["birds/iou"] < scores["birds/iou_high"] <= 1
    assert scores["birds/found"] > 0.5


def test_gallery_shows_names_as_text(run_command, arguments, page):
    name = "=<img src=x onerror=f()> 鹤 #1%20?.png"
    Path("scans/bird.png").rename(Path("scans", name))
    run_command(*arguments)
    assert read_rows()[0]["file"] == f"'{name}"
    page.goto(Path("out/index.html").resolve().as_uri())
    assert page.locator("figcaption b").all_text_contents() == [name, "flower.png", "landscape.png"]
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth === 80)")


def test_gallery_filters_10000_images(analyzer, page, tmp_path):
    analyses = [analyzer.analyze_image(draw_disc(color)) for color in ("red", None)]
    scans = [
        AnalyzedScan(Path(f"{index}.png"), None, Path("a.jpg"), analyses[index % 2])
        for index in range(10_000)
    ]
    (tmp_path / "index.html").write_bytes(render_gallery(scans))
    page.goto((tmp_path / "index.html").as_uri())
    assert page.text_content("#status") == "1 to 60 of 10000"
    page.select_option("#genre", "landscape")
    page.click("#next")
    assert page.text_content("#status") == "61 to 120 of 5000"
    page.fill("#name", "9999.")
    assert page.locator("figcaption b").all_text_contents() == ["9999.png"]
    page.check("#birds")
    assert page.text_content("#status") == "No image matches"
