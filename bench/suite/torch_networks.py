"""PyTorch networks from the usual libraries, with seeded weights."""

from collections.abc import Callable
from typing import Any

import timm
import torch
import torchvision
import transformers
from transformers.models.whisper.modeling_whisper import WhisperEncoder

SEED = 2019
SAMPLE_COUNT = 2
VOCABULARY = 8192

Module = Any
Tensor = Any
Network = tuple[Module, Callable[[], Tensor]]  # With the maker of its one input.


class _Function(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, module: Module, select: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self.module = module
        self.select = select

    def forward(self, x: Tensor) -> Tensor:
        return self.select(self.module(x))


def _pictures(side: int, batch: int = 1) -> Callable[[], Tensor]:
    def make() -> Tensor:
        coarse = torch.nn.functional.interpolate(torch.randn(batch, 3, 8, 8), side, mode="bilinear")
        return torch.tanh(coarse + 0.5 * torch.randn(batch, 3, side, side))

    return make


def _tokens(count: int) -> Callable[[], Tensor]:
    return lambda: torch.randint(VOCABULARY, (1, count), dtype=torch.int32)


def _hidden_states(module: Module) -> Module:
    return _Function(module, lambda result: result.last_hidden_state)


def _distilbert() -> Network:
    """Two layers of the real width, on 128 tokens."""
    config = transformers.DistilBertConfig(vocab_size=VOCABULARY, n_layers=2)
    return _hidden_states(transformers.DistilBertModel(config)), _tokens(128)


def _bert_mini() -> Network:
    config = transformers.BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        intermediate_size=1024,
    )
    return _hidden_states(transformers.BertModel(config, add_pooling_layer=False)), _tokens(48)


def _whisper_encoder() -> Network:
    """Two layers of Whisper-tiny's four, on ten seconds of speech."""
    config = transformers.WhisperConfig(encoder_layers=2, max_source_positions=500)
    return _hidden_states(WhisperEncoder(config)), lambda: torch.randn(1, 80, 1000)


def _lraspp() -> Network:
    module = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    return _Function(module, lambda result: result["out"]), _pictures(320)


BUILDERS: dict[str, Callable[[], Network]] = {
    "bert_mini": _bert_mini,
    "convnext_atto": lambda: (
        timm.create_model("convnext_atto", ls_init_value=0.5),
        _pictures(224),
    ),
    "distilbert": _distilbert,
    "lraspp": _lraspp,
    "regnety": lambda: (timm.create_model("regnety_002"), _pictures(224)),
    "resnet18_batch": lambda: (torchvision.models.resnet18(), _pictures(96, batch=4)),
    "shufflenet": lambda: (torchvision.models.shufflenet_v2_x1_0(), _pictures(224)),
    "vit_tiny": lambda: (timm.create_model("vit_tiny_patch16_224", depth=4), _pictures(224)),
    "whisper_encoder": _whisper_encoder,
}


def build(name: str) -> tuple[Module, list[Tensor]]:
    """The network, ready for inference, and samples of its input."""
    torch.manual_seed(SEED)
    module, make_input = BUILDERS[name]()
    samples = [make_input() for _ in range(SAMPLE_COUNT)]
    norms = [part for part in module.eval().modules() if isinstance(part, torch.nn.BatchNorm2d)]
    with torch.no_grad():
        # The batch norms are settled as those of the Keras networks are, and for the same reason.
        for norm in norms:
            norm.momentum = 1.0
            norm.bias.uniform_(0.25, 1.0)
            norm.weight.uniform_(0.5, 1.0)
            norm.train()
        if norms:
            module(torch.cat(samples))
    return module.eval(), samples
