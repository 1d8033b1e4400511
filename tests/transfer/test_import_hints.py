import pytest
from django.core.management import CommandError, call_command

from tests.transfer.reading import table

SPEAKERS = table("Ticket,Speaker,Message", "7,Ann,Tea", "7,Tim,Nice")


def test_the_command_names_the_flag_that_would_help(project, tmp_path):
    (tmp_path / "file").write_text(SPEAKERS)
    with pytest.raises(CommandError, match="--assistant NAME"):
        call_command("import_data", tmp_path / "file")
