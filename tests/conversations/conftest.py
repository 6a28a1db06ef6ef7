from recall.conftest import files_with, hosts, new_log, open_recall, recall  # noqa: F401
