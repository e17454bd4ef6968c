"""These need QBENCH_EXTRAS=backbones. They build their models, except for the last."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.datasets import load_sample_images

from qbench.data.images.backbones import weights
from qbench.data.images.backbones.embedding import identify, load_backbone
from qbench.support.errors import QbenchError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("default")]


@pytest.fixture
def photos():
    return [Image.fromarray(pixels) for pixels in load_sample_images().images]


def features(name, photos, revision=""):
    used = identify(name, revision)
    return load_backbone(used["name"], used["revision"], offline=True).features(photos)


def timm_features(model, photos):
    import timm
    import torch

    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        maps = model.eval().forward_features(torch.stack([transform(photo) for photo in photos]))
        return model.forward_head(maps, pre_logits=True).numpy()


def test_a_folder_from_timm_gives_timms_features(photos):
    import timm

    model = timm.create_model("test_resnet")
    timm.models._hub.save_for_hf(model, "folder", safe_serialization=True)
    assert_allclose(features("folder", photos), timm_features(model, photos), atol=1e-5)


def test_a_vit_gives_what_its_classifier_reads_and_not_a_random_pooler(photos):
    import torch
    import transformers as hf

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = hf.ViTForImageClassification(hf.ViTConfig(image_size=32, **sizes)).eval()
    processor = hf.ViTImageProcessor(size={"height": 32, "width": 32})
    for part in (model, processor):
        part.save_pretrained("vit")
    with torch.no_grad():
        logits = model(**processor(photos, return_tensors="pt")).logits
        ours = model.classifier(torch.tensor(features("vit", photos)))
    assert_allclose(ours, logits, atol=1e-5)

    config = Path("vit/config.json")
    config.write_text(config.read_text().replace('_layers": 1', '_layers": 2'))
    with pytest.raises(QbenchError, match="lack some weights"):
        features("vit", photos)


def test_offline_a_model_that_is_not_cached_says_how_to_get_it():
    with pytest.raises(weights.NoWeightsError, match=r"offline.*hf download nobody/nothing"):
        weights.hub_folder("nobody/nothing", offline=True)


@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "facebook/dinov2-small"])
def test_published_weights_give_their_reference_features(name, photos):
    if not weights.is_cached(name):
        pytest.skip(f"run `hf download {name}` first")
    import timm
    import torch
    from safetensors.torch import load_file
    from torchvision import transforms
    from transformers import Dinov2Model

    folder = weights.hub_folder(name, offline=True)
    if name.startswith("timm/"):
        model = timm.create_model(name.removeprefix("timm/"))
        model.load_state_dict(load_file(folder / "model.safetensors"))
        expected = timm_features(model, photos)
    else:
        # DINOv2's own recipe for evaluation. Of an odd margin, its crop takes the other pixel.
        photos = [photo.crop((0, 0, 427, 427)) for photo in photos]
        steps = [transforms.Resize(256, transforms.InterpolationMode.BICUBIC)]
        steps += [transforms.CenterCrop(224), transforms.ToTensor()]
        steps += [transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
        batch = torch.stack([transforms.Compose(steps)(photo) for photo in photos])
        with torch.no_grad():
            expected = Dinov2Model.from_pretrained(folder)(batch).last_hidden_state[:, 0].numpy()
    found = features(name, photos, folder.name)
    assert_allclose(found, expected, atol=1e-4)
