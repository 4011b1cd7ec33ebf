"""Gives the personas their voice."""

from arms.arm import DUMMY_KEY, MODEL_PORT, MODEL_URL
from arms.models.gateway import Gateway
from personas.model_voice import ModelVoice
from personas.voices import RuleVoice, Voice
from simengine.servers import local_client

RULES = "rules"
PERSONAS = "personas"  # their actor on the ledger


def make_voice(model: str | None, gateway: Gateway) -> Voice:
    """The personas have a gateway of their own, which no arm can reach."""
    if model is None:
        return RuleVoice()
    from arms.models.sdk import openai_client  # slow to import

    return ModelVoice(openai_client(local_client({MODEL_PORT: gateway}), MODEL_URL, DUMMY_KEY), model)
