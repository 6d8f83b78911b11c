"""What a Prefect server has recorded, through its REST API."""

import httpx

OFTEN = "* * * * * */3"  # Prefect reads a sixth field as seconds
QUICK_POLLS = {
    "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "1",
}


class Api:
    def __init__(self, url, login, **options):
        self.url, self._options = url, {"trust_env": False, "timeout": 120, **options}
        self._login = tuple(login.strip().split(":"))

    def find(self, kind, **filters):
        answer = httpx.post(
            f"{self.url}/{kind}/filter", json=filters, auth=self._login, **self._options
        )
        return answer.raise_for_status().json()

    def status_without_login(self):
        return httpx.post(f"{self.url}/flow_runs/filter", **self._options).status_code

    def runs(self, *states):
        only = {"state": {"type": {"any_": states}}} if states else {}
        return self.find("flow_runs", flow_runs=only, sort="START_TIME_ASC")

    def of_run(self, kind, run):
        if kind == "logs":
            return self.find(kind, logs={"flow_run_id": {"any_": [run["id"]]}})
        return self.find(kind, flow_runs={"id": {"any_": [run["id"]]}})
