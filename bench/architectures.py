"""Tiny models with random weights, chosen for the different ways in which they spell attention."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from exports import TOKEN_COUNT, Shape, Subject, plain, text, text_decoder, with_cache

WIDTH, HEADS, HEAD_SIZE, LAYERS, INNER = 32, 4, 8, 2, 48
# Takes "eager" or "sdpa". Raises ValueError if the architecture lacks that implementation.
Architecture = Callable[[str], Subject]

SIZES = {
    "vocab_size": TOKEN_COUNT,
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "intermediate_size": INNER,
    "max_position_embeddings": 128,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
GROUPED = {"num_key_value_heads": 2, "head_dim": HEAD_SIZE}
WINDOWED = GROUPED | {"sliding_window": 5}
BART_SIZES = {
    "decoder_layers": LAYERS,
    "decoder_attention_heads": HEADS,
    "decoder_ffn_dim": INNER,
    "encoder_ffn_dim": INNER,
}
T5_SIZES = {"d_kv": HEAD_SIZE, "d_ff": INNER, "num_decoder_layers": LAYERS}
WHISPER_SIZES = BART_SIZES | {"num_mel_bins": 8, "max_source_positions": 20}
IMAGE_SIZES = {"image_size": 16, "patch_size": 4}


def hub(class_name: str, wrap: Callable[[Any], Subject] = text, **settings: Any) -> Architecture:
    def build(attention: str) -> Subject:
        model_class = getattr(transformers, class_name)
        config = model_class.config_class(**SIZES | settings, attn_implementation=attention)
        return wrap(model_class(config))

    return build


def causal(model: Any) -> Subject:
    return text(model, use_cache=False)


def cached(heads: int) -> Callable[[Any], Subject]:
    return lambda model: with_cache(model, LAYERS, heads, HEAD_SIZE)


def decoder(model: Any) -> Subject:
    return text_decoder(model.decoder, WIDTH)


def image(model: Any) -> Subject:
    return plain(model, {"pixel_values": ("batch", 3, 16, 16)})


def whisper_decoder(model: Any) -> Subject:
    subject = decoder(model)
    del subject.inputs["encoder_attention_mask"]
    return subject


HIDDEN: dict[str, Shape] = {"hidden": ("batch", "sequence", WIDTH)}
PADDED_HIDDEN: dict[str, Shape] = HIDDEN | {"attention_mask": ("batch", "sequence")}


def multihead_attention(attention: str) -> Subject:
    """Sequence first, with both kinds of mask. Asking for the weights selects the eager code."""
    layer = torch.nn.MultiheadAttention(WIDTH, HEADS)

    def forward(hidden: Any, attention_mask: Any) -> Any:
        x = hidden.transpose(0, 1)
        future = torch.ones(x.shape[0], x.shape[0]).triu(1).bool()
        return layer(x, x, x, attention_mask == 0, attention == "eager", future)[:1]

    return Subject(layer, forward, PADDED_HIDDEN)


def transformer_encoder(attention: str) -> Subject:
    if attention == "eager":
        raise ValueError("nn.TransformerEncoder has no eager attention")
    layer = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, INNER, batch_first=True, norm_first=True)
    model = torch.nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
    return Subject(
        model,
        lambda hidden, attention_mask: [model(hidden, src_key_padding_mask=attention_mask == 0)],
        PADDED_HIDDEN,
    )


def diffusion_attention(attention: str) -> Subject:
    """Cross-attention as diffusion models write it, with the heads folded into the batch."""
    layers = torch.nn.ModuleList(torch.nn.Linear(WIDTH, WIDTH, bias=i == 3) for i in range(4))

    def split(x: Any) -> Any:
        x = x.reshape(x.shape[0], x.shape[1], HEADS, HEAD_SIZE)
        return x.permute(0, 2, 1, 3).reshape(x.shape[0] * HEADS, x.shape[1], HEAD_SIZE)

    def forward(hidden: Any, context: Any, context_mask: Any) -> Any:
        q, k, v = split(layers[0](hidden)), split(layers[1](context)), split(layers[2](context))
        bias = ((1 - context_mask.float()) * -10000).unsqueeze(1).repeat_interleave(HEADS, dim=0)
        if attention == "eager":
            scores = torch.baddbmm(bias, q, k.transpose(1, 2), alpha=HEAD_SIZE**-0.5)
            mixed = torch.bmm(scores.softmax(-1), v)
        else:
            mixed = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias)
        mixed = mixed.reshape(-1, HEADS, mixed.shape[1], HEAD_SIZE).permute(0, 2, 1, 3)
        return [layers[3](mixed.reshape(hidden.shape))]

    context: dict[str, Shape] = {
        "context": ("batch", "source", WIDTH),
        "context_mask": ("batch", "source"),
    }
    return Subject(layers, forward, HIDDEN | context)


ARCHITECTURES: dict[str, Architecture] = {
    "albert": hub("AlbertModel", embedding_size=16),
    "bart_decoder": hub("BartModel", decoder, **BART_SIZES),
    "beit": hub("BeitModel", image, **IMAGE_SIZES, use_relative_position_bias=True),
    "bert": hub("BertModel"),
    "bloom": hub("BloomModel", causal),
    "bloom_past": hub("BloomModel", cached(HEADS)),
    "clip_text": hub("CLIPTextModel"),
    "clip_vision": hub("CLIPVisionModel", image, **IMAGE_SIZES),
    "codegen": hub("CodeGenModel", causal, rotary_dim=4),
    "cohere": hub("CohereModel", causal, **GROUPED, use_qk_norm=True),
    "deberta_v2": hub(
        "DebertaV2Model", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"]
    ),
    "diffusion": diffusion_attention,
    "distilbert": hub("DistilBertModel", hidden_dim=INNER),
    "falcon": hub("FalconModel", causal),
    "gemma2": hub("Gemma2Model", causal, **WINDOWED, attn_logit_softcapping=2.0),
    "gemma3": hub("Gemma3TextModel", causal, **WINDOWED),
    "gpt2": hub("GPT2Model", causal),
    "gpt2_past": hub("GPT2Model", cached(HEADS)),
    "gpt_bigcode": hub("GPTBigCodeModel", causal),
    "gpt_neo": hub(
        "GPTNeoModel",
        causal,
        num_layers=2,
        attention_types=[[["global", "local"], 1]],
        window_size=5,
    ),
    "gpt_neox": hub("GPTNeoXModel", causal),
    "gptj": hub("GPTJModel", causal, rotary_dim=4),
    "llama": hub("LlamaModel", causal, **GROUPED),
    "llama_past": hub("LlamaModel", cached(2), **GROUPED),
    "mistral": hub("MistralModel", causal, **WINDOWED),
    "mistral_past": hub("MistralModel", cached(2), **WINDOWED),
    "modernbert": hub("ModernBertModel", local_attention=8, reference_compile=False),
    "mpnet": hub("MPNetModel"),
    "mpt": hub("MptModel", causal),
    "multihead_attention": multihead_attention,
    "opt": hub("OPTModel", causal, ffn_dim=INNER),
    "phi": hub("PhiModel", causal),
    "phi3_past": hub("Phi3Model", cached(2), **GROUPED),
    "qwen2_past": hub("Qwen2Model", cached(2), **GROUPED),
    "qwen3": hub("Qwen3Model", causal, **GROUPED),
    "roberta": hub("RobertaModel"),
    "swin": hub(
        "SwinModel",
        image,
        **IMAGE_SIZES,
        embed_dim=WIDTH,
        depths=[2],
        num_attention_heads=[4],
        window_size=2,
    ),
    "t5_decoder": hub("T5Model", decoder, **T5_SIZES),
    "t5_encoder": hub("T5EncoderModel", text, **T5_SIZES, feed_forward_proj="gated-gelu"),
    "transformer_encoder": transformer_encoder,
    "wav2vec2": hub(
        "Wav2Vec2Model",
        lambda model: plain(model, {"input_values": ("batch", 400)}),
        conv_dim=[8, 8],
        conv_stride=[5, 2],
        conv_kernel=[10, 3],
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
    ),
    "whisper_decoder": hub("WhisperModel", whisper_decoder, **WHISPER_SIZES),
    "whisper_encoder": hub(
        "WhisperModel",
        lambda model: plain(model.encoder, {"input_features": ("batch", 8, 40)}),
        **WHISPER_SIZES,
    ),
}


def build(name: str, attention: str) -> Subject:
    """Fresh models attend almost evenly and have zero biases, which would hide mistakes."""
    torch.manual_seed(0)
    # The fast path is one op that does not export.
    torch.backends.mha.set_fastpath_enabled(False)
    subject = ARCHITECTURES[name](attention)
    with torch.no_grad():
        for parameter in subject.model.parameters():
            parameter += torch.randn_like(parameter) * 0.15
    return subject
