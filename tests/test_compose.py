import yaml

from core.settings import ROOT


def test_the_server_and_workers_get_every_setting_of_the_env_file():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    for service in (services["app"], services["worker"]):
        assert [file["path"] for file in service["env_file"]] == [".env"]
        assert service["environment"]["ASSAY_HOME"] == "/data"
