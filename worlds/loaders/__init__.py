"""Each source of scenarios: the built-in tracks, Python, YAML, case files and task folders."""

YAML_SUFFIXES = (".yaml", ".yml")
CASE_SUFFIX = ".toml"
