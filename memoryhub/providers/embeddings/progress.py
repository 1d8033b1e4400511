"""Reports a download's progress as log lines, which suit a terminal and a service."""

import logging
from io import StringIO
from typing import Any

logger = logging.getLogger(__name__)

MEGABYTE = 1_000_000


def download_progress() -> Any:
    """A progress bar class that logs each tenth of a large file, and draws nothing."""
    # Imported here, since only a download needs it.
    from tqdm import tqdm

    class LoggedProgress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(disable=False, file=StringIO())
            self._tenths_logged = -1
            super().__init__(*args, **options)

        def display(self, *args: Any, **options: Any) -> bool:
            if not self.total or self.total <= MEGABYTE:
                return True
            tenths = int(10 * self.n / self.total)
            if tenths > self._tenths_logged:
                self._tenths_logged = tenths
                logger.info(
                    "Downloading the embedding model: %d%% of %.0f MB",
                    tenths * 10,
                    self.total / MEGABYTE,
                )
            return True

    return LoggedProgress
