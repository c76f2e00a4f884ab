"""Load-test the app against the resource limits of Streamlit Community Cloud.

    python -m benchmarks.cloud_load [--python INTERPRETER]

INTERPRETER runs the app. It should belong to an environment with only requirements.txt installed.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer

from benchmarks import sample_data
from tests.support.app_client import connect_client, get_server_memory_mb, measure_memory_per_page
from tests.support.app_server import build_streamlit_command, serve_app

SESSION_COUNT = 20
MEAN_THINK_TIME_SECONDS = 3  # between two actions of one user
REGION_IDS = ["world", "switzerland"] * 2 + ["britain-ireland"]


def main(python: Path = Path(sys.executable), minutes: float = 5) -> None:
    """Print memory after opening every page, then memory and latency under concurrent load."""
    with serve_app(build_streamlit_command(python_path=python)) as app_url:
        memory_mb = [sample_mb for _, sample_mb in measure_memory_per_page(app_url)]
        print(
            f"After every page and atlas: {memory_mb[-1]} MB; at most {max(memory_mb)} MB",
            flush=True,
        )

        deadline = time.monotonic() + 60 * minutes
        names = sample_data.generate_places()["name"]
        names = names[names.str.fullmatch("[A-Z][a-z]+")]
        names_by_session = np.array_split(names.unique(), SESSION_COUNT)
        with ThreadPoolExecutor(SESSION_COUNT + 1) as pool:
            session_futures = [
                pool.submit(_simulate_session, app_url, i, list(names_by_session[i]), deadline)
                for i in range(SESSION_COUNT)
            ]
            job_future = pool.submit(_run_batch_job, app_url, 24 * minutes)
            memory_mb = []
            while time.monotonic() < deadline:
                memory_mb.append(get_server_memory_mb(app_url))
                time.sleep(1)
        requests = pd.DataFrame(
            [request for future in session_futures for request in future.result()]
        )
    job_start, job_end = job_future.result()
    memory_intervals = np.array_split(memory_mb, 5)
    summaries = (f"{np.median(interval):.0f}/{interval.max()}" for interval in memory_intervals)
    print("MB in each fifth, median and most:", *summaries)
    job_seconds = job_end - job_start
    print(f"{len(requests):,} right answers and no error; the large job took {job_seconds:.0f} s")
    requests["beside the job"] = requests["start_time"].between(job_start, job_end)
    latencies = requests.groupby(["page", "beside the job"])["seconds"].describe(
        percentiles=[0.5, 0.95]
    )
    print(latencies[["count", "50%", "95%", "max"]].round(2).to_string())


def _simulate_session(
    app_url: str, seed: int, names: list[str], deadline: float
) -> list[dict[str, object]]:
    """Locate and tag `names` until `deadline`, and return each request's timing.

    No other session uses these names, so a result leaked between sessions raises `RuntimeError`.
    """
    rng = np.random.default_rng(seed)
    requests: list[dict[str, object]] = []
    with connect_client(app_url) as client:
        for step_index in count(seed):
            time.sleep(rng.uniform(0, 2 * MEAN_THINK_TIME_SECONDS))
            if time.monotonic() > deadline:
                break
            name, is_locating = names[step_index % len(names)], step_index // 5 % 2
            if not requests or step_index % 5 == 0:
                client.open_page(
                    "" if is_locating else "Tag_text", region=REGION_IDS[seed % len(REGION_IDS)]
                )
            start = time.monotonic()
            if is_locating:
                client.enter_text("Place name", name)
                is_result_for_name = f"Where “{name}” belongs" in client.map_titles
            else:
                client.enter_text(
                    "Text", f"{name} is a village in Ontario, Canada, west of Toronto."
                )
                is_result_for_name = name in client.text
            if not is_result_for_name:
                raise RuntimeError(f"The page does not display the result for name {name!r}.")
            seconds = time.monotonic() - start
            requests.append(
                {
                    "page": "Locate" if is_locating else "Tag",
                    "start_time": start,
                    "seconds": seconds,
                }
            )
    return requests


def _run_batch_job(app_url: str, delay_seconds: float) -> tuple[float, float]:
    """Tag 1,000 texts after a delay, and return the monotonic start and end times."""
    time.sleep(delay_seconds)
    with connect_client(app_url) as client, TemporaryDirectory() as directory:
        file = Path(directory, "texts.csv")
        pd.DataFrame({"text": sample_data.load_texts()[:1000]}).to_csv(file)
        client.open_page("Tag_text")
        client.select_option("tag-tab", "Many texts")
        start = time.monotonic()
        client.upload_file(file)
        client.click_button("Tag ")
        return start, time.monotonic()


if __name__ == "__main__":
    typer.run(main)
