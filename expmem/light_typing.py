"""Stand-ins for names of `typing`, for the modules that every hook loads. Type checkers see the real ones.

Importing `typing` and building classes with it would add a third of a Python start to each hook.
"""

__all__ = ["TYPE_CHECKING", "Any", "BinaryIO", "ClassVar", "Generic", "Literal", "NamedTuple", "Protocol", "TypeVar"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar
else:
    from collections import namedtuple

    class Any:
        """Stands for anything in an annotation, and does nothing as a base class."""

        def __class_getitem__(cls, _):
            return cls

    BinaryIO = ClassVar = Generic = Literal = Protocol = Any

    def TypeVar(_):
        return Any

    class _NamedTupleType(type):
        def __new__(cls, name, bases, namespace):
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            fields = type(name, (), namespace).__annotations__
            defaults = [namespace.pop(field) for field in fields if field in namespace]
            return type(name, (namedtuple(name, fields, defaults=defaults),), namespace | {"__slots__": ()})

    class NamedTuple(metaclass=_NamedTupleType):
        pass
