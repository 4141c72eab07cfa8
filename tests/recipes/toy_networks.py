"""Tiny random networks of the publishers' architectures, to stand in under their names."""

import json
import sys
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import MagicMock

import torch
import transformers as hf
from safetensors.torch import save_file
from sentencepiece import SentencePieceTrainer
from tokenizers import ByteLevelBPETokenizer, Tokenizer, processors

WIDTH = 32
_LAYERS = {"hidden_size": WIDTH, "num_attention_heads": 2, "intermediate_size": WIDTH}
_SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"}
_TORCHVISION = ("", ".ops", ".ops.misc", ".datasets", ".transforms", ".transforms.functional")


def import_timm():
    """It imports torchvision for what we never use, and that fits only some builds of torch."""
    if "timm" in sys.modules or find_spec("torchvision"):
        return import_module("timm")
    import_module("torch._dynamo")  # which would take the placeholder for the real thing
    placeholder = MagicMock(FrozenBatchNorm2d=type("FrozenBatchNorm2d", (torch.nn.Module,), {}))
    sys.modules.update({f"torchvision{part}": placeholder for part in _TORCHVISION})
    try:
        return import_module("timm")
    finally:
        for part in _TORCHVISION:
            del sys.modules[f"torchvision{part}"]


def save_stand_in(repo, folder, texts):
    torch.manual_seed(0)
    folder.mkdir(parents=True)
    if repo.startswith("timm/"):
        return _save_cnn(folder)
    if "bert" in repo or "MiniLM" in repo:
        _tokenizer(texts).save_pretrained(folder)
    if "siglip" in repo:
        _save_pieces(texts, folder / "tokenizer.model")
    return _transformer(repo).save_pretrained(folder)


def _transformer(repo):
    text = _LAYERS | {"num_hidden_layers": 1, "vocab_size": 7000}
    if "MiniLM" in repo:
        return hf.BertModel(hf.BertConfig(**text))
    if "roberta" in repo:
        return hf.RobertaForMaskedLM(hf.RobertaConfig(type_vocab_size=1, **text))
    if "bert" in repo:
        return hf.BertForMaskedLM(hf.BertConfig(**text))
    if "siglip" in repo:
        text |= {"vocab_size": 400, "bos_token_id": 0, "eos_token_id": 2}
        text |= {"max_position_embeddings": 96}  # its few tokens are short
        return hf.SiglipModel(hf.SiglipConfig(text_config=text, vision_config=_LAYERS))
    assert "detr" in repo, f"{repo} has no stand-in yet"
    cnn = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[4])
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    detector = hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=cnn, num_queries=4, **sizes))
    detector.class_labels_classifier.bias.data[1] = 4  # so that it is sure of some objects
    return detector


def _tokenizer(texts):
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(texts, 400, 1, False, list(_SPECIAL.values()))
    tokenizer = Tokenizer.from_str(trained.to_str())
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **_SPECIAL)


def _save_pieces(texts, path):
    sizes = {"vocab_size": 400, "hard_vocab_limit": False, "byte_fallback": True, "minloglevel": 2}
    with path.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(texts), model_writer=file, model_type="bpe", **sizes
        )


def _save_cnn(folder):
    sizes = {"growth_rate": 8, "block_config": [1], "num_classes": 2}
    cnn = import_timm().create_model("densenet121", **sizes)
    settings = cnn.pretrained_cfg | {"num_classes": 2}
    config = {"architecture": "densenet121", "model_args": sizes, "pretrained_cfg": settings}
    (folder / "config.json").write_text(json.dumps(config))
    save_file(cnn.state_dict(), folder / "model.safetensors")
