from transfer.conftest import clock, machine, no_waiting_for_the_disk  # noqa: F401
