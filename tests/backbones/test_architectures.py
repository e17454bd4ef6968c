"""Which vector each kind of model gives. These need QBENCH_EXTRAS=backbones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from qbench.data.images.backbones.embedding import identify, load_backbone
from qbench.data.images.own import open_new_images
from qbench.saved.predictions import image_rows
from qbench.support.errors import QbenchError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("default")]

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
PHOTOS = [Image.fromarray(pixels) for pixels in PIXELS]
LAYERS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VIT = LAYERS | {"image_size": 64, "patch_size": 16, "intermediate_size": 16}
STAGES = {"hidden_sizes": [8, 8, 16, 16], "depths": [1] * 4}
PYRAMID = STAGES | {"num_attention_heads": [1] * 4, "image_size": 64}
SWIN = {"image_size": 64, "embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 4}
CVT = {"embed_dim": [8, 8, 16], "num_heads": [1] * 3, "depth": [1, 2, 3]}
HIERA = {"image_size": [64, 64], "embed_dim": 8, "depths": [1] * 4, "num_heads": [1] * 4}
MOBILE_VIT = {"image_size": 64, "hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7}
LEVIT = {"image_size": 64, "hidden_sizes": [16] * 3, "depths": [1] * 3}
CLASSIFIERS = [
    ("ViT", VIT),
    ("DeiT", VIT),
    ("ViTMSN", VIT),
    ("IJepa", VIT),
    ("Beit", VIT),
    ("Beit", VIT | {"use_mean_pooling": False}),
    ("Data2VecVision", VIT),
    ("Swin", SWIN),
    ("Swinv2", SWIN),
    ("Hiera", HIERA),
    ("ConvNext", STAGES),
    ("ResNet", STAGES),
    ("PoolFormer", STAGES),
    ("Segformer", PYRAMID),
    ("Segformer", PYRAMID | {"reshape_last_stage": False}),
    ("Pvt", PYRAMID),
    ("PvtV2", PYRAMID),
    ("Cvt", CVT),
    ("SwiftFormer", {"embed_dims": [8, 8, 16, 16], "depths": [1] * 4}),
    ("MobileViT", MOBILE_VIT),
    ("Levit", LEVIT),
]


def build(name, settings, head="Model"):
    """Return a model with random weights, also in its normalisation layers."""
    import torch
    import transformers as hf

    torch.manual_seed(0)
    model = getattr(hf, name + head)(getattr(hf, f"{name}Config")(**settings)).eval()
    for weight in model.requires_grad_(False).parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    # With their first statistics, batch normalisations would give all images the same features.
    norms = [part for part in model.modules() if "BatchNorm" in type(part).__name__]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        model(torch.rand(16, 3, 64, 64) * 2 - 1)
    return model.eval()


def save(model):
    """Return the photos as the saved model takes them."""
    import transformers as hf

    processor = hf.ViTImageProcessorPil(size={"height": 64, "width": 64})
    for part in (model, processor):
        part.save_pretrained("folder")
    return processor(PHOTOS, return_tensors="pt")["pixel_values"]


def load():
    load_backbone.cache_clear()
    used = identify("folder")
    return load_backbone(used["name"], used["revision"], offline=True)


def input_of_head(model, batch):
    seen = []
    names = ("cls_classifier", "classifier", "head")
    head = next(getattr(model, name) for name in names if hasattr(model, name))
    head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model(batch)
    return seen[0].flatten(1)


def check(expected):
    found = (backbone := load()).features(PHOTOS)
    assert np.ptp(found, axis=0).max() > 1e-3
    assert_allclose(found, expected, atol=1e-5, rtol=1e-5)
    assert_allclose(backbone.features(PHOTOS[1:2]), found[1:2], atol=1e-5, rtol=1e-5)
    assert_array_equal(load().features(PHOTOS), found)


@pytest.mark.parametrize(("name", "settings"), CLASSIFIERS, ids=[name for name, _ in CLASSIFIERS])
def test_the_features_are_what_the_classifier_reads(name, settings):
    model = build(name, settings, "ForImageClassification")
    check(input_of_head(model, save(model)))


def test_a_distilled_model_gives_its_class_token():
    model = build("DeiT", VIT, "ForImageClassificationWithTeacher")
    check(input_of_head(model, save(model)))


def test_a_segmenter_gives_its_encoders_mean():
    model = build("Segformer", PYRAMID | {"num_labels": 5}, "ForSemanticSegmentation")
    check(model.segformer(save(model)).last_hidden_state.mean((2, 3)))


def test_without_its_classifiers_weights_a_model_gets_a_plain_normalisation():
    from torch.nn.functional import group_norm, layer_norm

    model = build("PoolFormer", STAGES)
    check(group_norm(model(save(model)).last_hidden_state, 1).mean((2, 3)))
    model = build("Beit", VIT, "ForMaskedImageModeling")
    check(layer_norm(model.beit(save(model)).last_hidden_state[:, 1:].mean(1), [16], eps=1e-12))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("IJepa", VIT | {"num_labels": 0}),
        ("SiglipVision", VIT | {"vision_use_head": False}),
        ("Aimv2Vision", VIT | {"use_head": False}),
    ],
)
def test_a_model_with_no_class_token_gives_the_mean_of_its_tokens(name, settings):
    model = build(name, settings)
    check(model(save(model)).last_hidden_state.mean(1))


def test_images_whose_proportions_are_kept_give_the_mean_of_their_own_maps():
    import transformers as hf

    save(model := build("GLPN", STAGES | {"num_attention_heads": [1] * 4}))
    (processor := hf.GLPNImageProcessorPil()).save_pretrained("folder")
    photos = [PHOTOS[0], PHOTOS[1].resize((96, 64))]
    maps = [model(**processor(photo, return_tensors="pt")).last_hidden_state for photo in photos]
    assert_allclose(load().features(photos), [each[0].mean((1, 2)) for each in maps], atol=1e-5)


@pytest.mark.parametrize("name", ["ViT", "Dinov2", "CLIP", "Siglip"])
def test_a_trained_pooler_comes_before_the_classifier(name):
    has_text = name in ("CLIP", "Siglip")
    model = build(name, {"vision_config": VIT, "text_config": LAYERS} if has_text else VIT)
    check((model.vision_model if has_text else model)(save(model)).pooler_output)


def test_a_masked_autoencoder_sees_the_whole_image():
    mae = build("ViTMAE", VIT | {"decoder_num_hidden_layers": 1}, "ForPreTraining")
    vit = build("ViT", VIT)
    assert not vit.load_state_dict(mae.vit.state_dict(), strict=False).unexpected_keys
    check(vit(save(mae)).last_hidden_state[:, 0])


def test_hiera_trained_with_masks_sees_the_whole_image():
    import transformers as hf

    decoder = {"num_query_pool": 2, "decoder_hidden_size": 8, "decoder_depth": 1}
    batch = save(build("Hiera", HIERA | decoder | {"decoder_num_heads": 1}, "ForPreTraining"))
    model = hf.HieraForImageClassification.from_pretrained("folder").requires_grad_(False)
    check(input_of_head(model, batch))


def test_a_detector_that_gives_only_queries_is_refused():
    import transformers as hf

    stages = hf.ResNetConfig(**STAGES, out_features=["stage4"])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
    save(build("Detr", sizes | {"backbone_config": stages}))
    with pytest.raises(QbenchError, match="detr gives no vector for the whole image"):
        load()


@pytest.mark.parametrize(("name", "settings"), [("IJepa", VIT), ("Segformer", PYRAMID)])
def test_a_model_that_was_trained_on_the_first_token_keeps_it(name, settings, tmp_path):
    model = build(name, settings, "ForImageClassification")
    batch = save(model)
    np.savez("new.npz", X=PIXELS)
    images, used = open_new_images(tmp_path / "new.npz"), identify("folder")
    assert_allclose(image_rows(images, {"backbone": used}), input_of_head(model, batch), atol=1e-5)
    used["first_token"] = True
    first = model.base_model(batch).last_hidden_state[:, 0].flatten(1)
    assert_allclose(image_rows(images, {"backbone": used}), first, atol=1e-5)
