"""Services that offer OpenAI-compatible models, to fill in the form."""

from dataclasses import dataclass, field

from core.translations import Message, msg, verbatim


@dataclass(frozen=True)
class Provider:
    name: Message
    url: str
    #: Shown as a hint only, since services rename their models often.
    example_model: str
    headers: dict[str, str] = field(default_factory=dict)


PROVIDERS = {
    "openai": Provider(verbatim("OpenAI"), "https://api.openai.com/v1", "gpt-6-luna"),
    "azure": Provider(
        verbatim("Azure OpenAI"),
        "https://RESOURCE.openai.azure.com/openai/v1",
        "my-deployment",
        {"api-key": "{{secret}}"},
    ),
    "deepseek": Provider(verbatim("DeepSeek"), "https://api.deepseek.com/v1", "deepseek-flash"),
    "qwen": Provider(msg("Qwen"), "https://dashscope.aliyuncs.com/compatible-mode/v1", "qwen-plus"),
    "ark": Provider(msg("Volcengine Ark"), "https://ark.cn-beijing.volces.com/api/v3", "doubao-seed-2-1-pro-260628"),
    "hunyuan": Provider(msg("Hunyuan"), "https://tokenhub.tencentmaas.com/v1", "hy3"),
    "ollama": Provider(verbatim("Ollama"), "http://localhost:11434/v1", "qwen3:8b"),
    "vllm": Provider(verbatim("vLLM"), "http://localhost:8000/v1", "Qwen/Qwen3-8B"),
    "other": Provider(msg("Another OpenAI-compatible service"), "", ""),
}
