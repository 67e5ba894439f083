"""Upload a bundle to a dataset on the Hugging Face Hub."""

import os
import re
import time
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.execution.review.recording.folders import files_in
from daydream.support.progress import notice, warn

_ATTEMPTS = 3
_CONFLICTS = (409, 412)


def upload(bundle: Path, dataset: str) -> None:
    """Add the bundle, in one commit, as a folder named by its session. Raises on any failure."""
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", dataset):
        raise DaydreamError(f"{dataset!r} does not name a dataset; write it as OWNER/DATASET.")
    if not (token := os.environ.get("HF_TOKEN", "").strip()):
        raise DaydreamError("HF_TOKEN is not set; set it to a Hugging Face token that may write.")
    try:
        from huggingface_hub import CommitOperationAdd, HfApi
        from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
    except ImportError as error:
        raise DaydreamError("huggingface_hub is not installed; run `pip install huggingface_hub`.") from error

    hub = HfApi(token=token)
    try:
        private = hub.dataset_info(dataset, timeout=60).private
    except RepositoryNotFoundError:
        hub.create_repo(dataset, repo_type="dataset", private=True, exist_ok=True)
        private = hub.dataset_info(dataset, timeout=60).private  # Someone else may have made it meanwhile.
    if not private:
        warn(f"The dataset {dataset} is public: anyone will be able to read this run, with the code in it.")
    for attempt in range(1, _ATTEMPTS + 1):
        files = [CommitOperationAdd(f"{bundle.name}/{name}", bundle / name) for name in files_in(bundle)]
        try:
            hub.create_commit(dataset, files, commit_message=f"Add run {bundle.name}", repo_type="dataset")
        except HfHubHTTPError as error:
            if attempt == _ATTEMPTS or getattr(error.response, "status_code", None) not in _CONFLICTS:
                raise
            time.sleep(attempt / 2)
        else:
            notice(f"Uploaded the run to the dataset {dataset}.")
            return
