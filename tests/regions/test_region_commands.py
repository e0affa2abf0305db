"""fit_probe task=regions, and translate with regions, on a tiny DINOv2 with random weights."""

import json

import numpy as np
import pytest
import torch
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from huggingface_hub import try_to_load_from_cache
from PIL import Image, ImageDraw
from safetensors.torch import save_file
from timm.models.vision_transformer import VisionTransformer

import painting2photo
from painting2photo.features.dinov2 import DINOV2_SMALL, DinoV2
from painting2photo.features.token_probe import METADATA_KEY, TokenProbe
from painting2photo.inference.region_setup import create_region_finder
from painting2photo.io.reader import read_image
from painting2photo.regions.finder import RegionFinder
from painting2photo.regions.probabilities import MARK_CLASSES, SURFACE_CLASSES
from painting2photo.regions.synthetic_marks import CJK_CODE_POINTS

TOKEN_WIDTH = 64
RECT = [32, 48, 192, 160]
AREA = np.s_[48:208, 32:224]
RECT_SETTING = "rect=[32,48,192,160]"
MODEL = ["model=landscape", "scale=64"]


@pytest.fixture(scope="module")
def backbone_file(tmp_path_factory):
    torch.manual_seed(0)
    network = VisionTransformer(
        28, 14, embed_dim=TOKEN_WIDTH, depth=9, num_heads=1, mlp_ratio=1, init_values=0.1
    )
    path = tmp_path_factory.mktemp("backbone") / "dinov2.safetensors"
    save_file(network.state_dict(), path)
    return path


@pytest.fixture(scope="module")
def probe_file(backbone_file):
    """A constant probe: straight edges alone decide the area, and every red shape is a seal."""
    path = backbone_file.with_name("probe.safetensors")
    TokenProbe(
        task="regions",
        classes=SURFACE_CLASSES + MARK_CLASSES,
        backbone=str(backbone_file),
        layers=["block0"],
        scale=256,
        weight=torch.zeros(5, TOKEN_WIDTH),
        bias=torch.tensor([0.0, 0, 0, 0, 9]),
    ).save(path)
    return path


@pytest.fixture
def font_file(tmp_path):
    """A font whose Chinese characters are 200 random triangles."""
    rng, glyphs = np.random.default_rng(0), {}
    for name in [".notdef", *(f"glyph{index}" for index in range(200))]:
        pen = TTGlyphPen(None)
        first, *others = map(tuple, rng.integers(0, 900, (3, 2)).tolist())
        pen.moveTo(first)
        for point in others:
            pen.lineTo(point)
        pen.closePath()
        glyphs[name] = pen.glyph()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({code_point: f"glyph{code_point % 200}" for code_point in CJK_CODE_POINTS})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.save(tmp_path / "font.ttf")
    return tmp_path / "font.ttf"


def draw_painting():
    painting = Image.new("RGB", RECT[2:], (190, 180, 150))
    ImageDraw.Draw(painting).polygon([(10, 120), (70, 30), (110, 140)], (70, 75, 70))
    return painting


def draw_scan(mount_color="white", has_seal=False):
    scan = Image.new("RGB", (256, 256), mount_color)
    scan.paste(draw_painting(), RECT[:2])
    if has_seal:
        ImageDraw.Draw(scan).rectangle((180, 70, 196, 86), outline=(200, 40, 30), width=2)
    return scan


@pytest.fixture
def translate_image(run_command):
    def translate_image(image, *settings):
        image.save("scan.png", dpi=(300, 300))
        run_command("translate", "input=scan.png", "overwrite=true", *MODEL, *settings)
        with Image.open("out/scan.png") as result:
            assert result.info["dpi"] == pytest.approx((300, 300), abs=0.01)
            return np.array(result)

    return translate_image


def test_mount_is_kept_and_does_not_affect_the_painting(translate_image, probe_file):
    expected_area = translate_image(draw_painting())
    for mount_color in "white", "black":
        expected = np.array(draw_scan(mount_color))
        expected[AREA] = expected_area
        for setting in f"region_probe={probe_file}", RECT_SETTING:
            assert np.array_equal(translate_image(draw_scan(mount_color), setting), expected)
    cropped = translate_image(draw_scan(), "crop=true", "compare=true", f"region_probe={probe_file}")
    assert np.array_equal(cropped, expected_area)


def test_image_without_mount_or_mark_equals_the_plain_translation(translate_image, probe_file):
    result = translate_image(draw_painting(), "regions=true", "strength=0.6", f"region_probe={probe_file}")
    assert np.array_equal(result, translate_image(draw_painting(), "regions=false", "strength=0.6"))


def test_seal_is_removed_unless_strength_is_zero(translate_image, probe_file):
    scan, setting = draw_scan(has_seal=True), f"region_probe={probe_file}"
    expected = translate_image(draw_scan(), setting).astype(int)
    assert np.abs(translate_image(scan, setting) - expected).max() <= 3
    assert np.abs(translate_image(scan, RECT_SETTING) - expected).max() > 30
    assert np.array_equal(translate_image(scan, setting, "strength=0"), scan)


def test_load_crops_images_arrays_and_tensors():
    translator = painting2photo.load("landscape", scale=64, rect=RECT, crop=True)
    assert translator.region_finder is None
    expected = np.array(painting2photo.load("landscape", scale=64)(draw_painting()))
    pixels = np.array(draw_scan())
    assert np.array_equal(translator(draw_scan()), expected)
    assert np.array_equal(translator(pixels[None]), expected[None])
    assert np.array_equal(translator(torch.from_numpy(pixels).permute(2, 0, 1)).permute(1, 2, 0), expected)


def test_regions_default_to_on_only_with_a_matching_dinov2(backbone_file, probe_file):
    generator = torch.nn.Sequential(DinoV2(["block8"], str(backbone_file)))
    assert create_region_finder(generator, None, probe_file, None, "cpu").backbone is generator[0]
    assert create_region_finder(generator, False, probe_file, None, "cpu") is None
    assert create_region_finder(generator, None, None, None, "cpu") is None  # The shipped probe is wider.
    assert create_region_finder(torch.nn.Identity(), None, None, None, "cpu") is None


def test_hand_scroll_is_analyzed_in_windows(probe_file):
    scroll = Image.new("RGB", (4096, 256), "white")
    scroll.paste((190, 180, 150), (300, 24, 3900, 232))
    assert RegionFinder(probe_file=probe_file).find_regions(scroll).rect.box == (300, 24, 3900, 232)


def test_invalid_region_settings_fail_with_one_line(
    assert_command_fails, run_command, backbone_file, tmp_path
):
    draw_scan().save("scan.png")
    save_file(
        {"weight": torch.ones(1), "bias": torch.ones(1)}, "new.st", {METADATA_KEY: json.dumps({"format": 9})}
    )
    for settings, message in [
        (["rect=[1,2,3]"], "expected [x,y,width,height]"),
        (["rect=[1,2,0,4]"], "is empty"),
        (["crop=true", "regions=false"], "crop=true needs a painting area"),
        (["region_probe=scan.png"], "not a token probe"),
        (["region_probe=new.st"], "newer release"),
        ([f"region_backbone={backbone_file}"], "is not the network of the probe"),
    ]:
        assert message in assert_command_fails("translate", "input=scan.png", *MODEL, *settings)
    (tmp_path / "scans").mkdir()
    draw_scan().save("scans/large.png")
    draw_painting().save("scans/small.png")
    result = run_command("translate", "input=scans", *MODEL, "rect=[200,0,50,50]", code=1)
    assert "small.png: rect=[200,0,50,50] lies outside the 192x160 image" in result.err
    assert [path.name for path in (tmp_path / "out").glob("*.png")] == ["large.png"]


def test_result_of_other_region_settings_is_not_replaced(assert_command_fails, translate_image):
    translate_image(draw_scan())
    assert "overwrite" in assert_command_fails("translate", "input=scan.png", *MODEL, RECT_SETTING)


def test_fitted_probe_loads_and_is_not_overwritten(
    run_command, assert_command_fails, dataset, backbone_file, font_file, tmp_path
):
    settings = ["task=regions", f"input={dataset / 'trainA'}", f"backbone={backbone_file}", "image_count=4"]
    assert "needs font=" in assert_command_fails("fit_probe", *settings)
    assert "not a readable font" in assert_command_fails("fit_probe", *settings, f"font={backbone_file}")
    run_command("fit_probe", *settings, f"font={font_file}")
    finder = RegionFinder(probe_file=tmp_path / "regions.safetensors")
    assert finder.probe.weight.shape == (5, 3 * TOKEN_WIDTH) and finder.probe.weight.std(1).min() > 0
    assert finder.find_regions(draw_scan(), RECT).rect == tuple(RECT)
    assert "overwrite=true" in assert_command_fails("fit_probe", *settings, f"font={font_file}")


def test_shipped_probe_finds_the_regions_of_a_real_scan(real_data):
    if not isinstance(try_to_load_from_cache(DINOV2_SMALL, "model.safetensors"), str):
        pytest.skip(f"{DINOV2_SMALL} is not in the Hugging Face cache")
    scan = read_image(real_data / "scans" / "scan_001.jpg")
    regions = RegionFinder().find_regions(scan)
    assert regions.rect.box == pytest.approx((194, 114, 1809, 3382), abs=25)
    assert regions.inscriptions and regions.seals
