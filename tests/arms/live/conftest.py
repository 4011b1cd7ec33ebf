import pytest


@pytest.fixture(autouse=True)
def no_real_key(monkeypatch, tmp_path):
    """Neither the developer's environment nor their .env may lend a test a key."""
    for name in ("OPENROUTER_API_KEY", "OPENAI_API_KEY", "SIMENGINE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
