"""The hosts' log readers by name. Each is imported at first use, since a hook mostly needs only its own host's."""

from collections.abc import Callable, Collection, Iterator, Mapping

from expmem.hosts.host import Host
from expmem.recall.log_reader import LogReader


class LazyLogReaders(Mapping[str, type[LogReader]]):
    def __init__(self, names: Collection[str], get_host: Callable[[str], Host]) -> None:
        self._names, self._get_host = names, get_host
        self._loaded: dict[str, type[LogReader]] = {}

    def __getitem__(self, name: str) -> type[LogReader]:
        if name not in self._loaded:
            self._loaded[name] = self._get_host(name).log_reader()
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
