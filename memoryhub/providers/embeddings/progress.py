"""Download progress as log lines, for a terminal and a service's log alike."""

import logging
from io import StringIO
from typing import Any

logger = logging.getLogger(__name__)


def download_progress() -> Any:
    from tqdm import tqdm

    class LoggedProgress(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs.pop("name", None)
            self._reported = -1
            super().__init__(*args, **{**kwargs, "disable": False, "file": StringIO()})

        def display(self, *args: Any, **kwargs: Any) -> bool:
            tenths = int(10 * self.n / self.total) if self.total else 0
            if tenths > self._reported and (self.total or 0) > 1e6:
                self._reported = tenths
                logger.info(
                    "Downloading the embedding model: %d%% of %.0f MB",
                    tenths * 10,
                    self.total / 1e6,
                )
            return True

    return LoggedProgress
