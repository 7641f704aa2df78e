"""Declares Spark ML params, including those that say which daemons to use."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.sql import DataFrame

from ballast._client import RETRY_SECONDS, addresses, shared_pool
from ballast._errors import InvalidInputError
from ballast._fields import Option, options_of, spell
from ballast._pool import Pool
from ballast._security import Security

TEXT = TypeConverters.toString
INTEGER = TypeConverters.toInt
NUMBER = TypeConverters.toFloat
SWITCH = TypeConverters.toBoolean

T = TypeVar("T", bound=type)


def names(value: Any) -> list[str]:
    return TypeConverters.toListString([value] if isinstance(value, str) else value)


def by_label(convert: Callable[[Any], Any]) -> Callable[[Any], dict[str, Any]]:
    """Converts a mapping whose keys are labels.

    They become text, so that it can be saved as JSON.
    """
    return lambda mapping: {str(label): convert(value) for label, value in dict(mapping).items()}


class _Declared(Param[Any]):
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        suffix = name[0].upper() + name[1:]
        setattr(owner, f"get{suffix}", lambda instance: instance._value(name))
        setattr(owner, f"set{suffix}", lambda instance, value: instance.setParams(**{name: value}))


def param(convert: Callable[[Any], Any], doc: str) -> Param[Any]:
    """Declares a param in a class, with its getter and its setter."""
    return _Declared(Params._dummy(), "", doc, convert)


def _converter(option: Option) -> Callable[[Any], Any]:
    converters: dict[type, Callable[[Any], Any]] = {
        str: TEXT,
        int: INTEGER,
        float: NUMBER,
        bool: SWITCH,
    }
    convert = converters[option.item_type]
    if option.is_map:
        return by_label(convert)
    if option.is_list and option.item_type is str:
        return names
    return (lambda items: [convert(item) for item in items]) if option.is_list else convert


def with_params(options: Iterable[Option], kind: str = "") -> Callable[[T], T]:
    """Gives a class a param for each of the daemon's options, unless it declares that param itself.

    `kind` is the job that the options belong to.
    """

    def add(owner: T) -> T:
        for option in options:
            if option.param in vars(owner):
                continue
            doc = spell(option.help, kind, "spark")
            if option.choices:
                doc += f" The choices are {', '.join(option.choices)}."
            declared = _Declared(Params._dummy(), "", doc, _converter(option))
            setattr(owner, option.param, declared)
            declared.__set_name__(owner, option.param)
        return owner

    return add


class Keywords(Params):
    """Takes its params as keywords. One that is None or unset is left to the daemon's default."""

    _defaults: Mapping[str, Any] = {}

    def __init__(self, **params: Any) -> None:
        Params.__init__(self)
        for ancestor in reversed(type(self).__mro__):
            self._setDefault(**vars(ancestor).get("_defaults", {}))
        self.setParams(**params)

    def setParams(self, **params: Any) -> Any:
        for name, value in params.items():
            if not isinstance(getattr(type(self), name, None), Param):
                alike = get_close_matches(name, [one.name for one in self.params], n=1)
                advice = f"did you mean {alike[0]}?" if alike else "explainParams() lists them"
                raise TypeError(f"{type(self).__name__} has no param {name!r}; {advice}")
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def _value(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def _keywords(self, options: Iterable[Option]) -> dict[str, Any]:
        """Returns the values of these options, under the keywords of the Python client."""
        return {option.keyword: self._value(option.param) for option in options}

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Stands for the getters, the setters and the params that `with_params` adds."""


_JOB_OPTIONS = options_of("JobSpec", "spark").values()


@with_params(_JOB_OPTIONS)
class DaemonParams(Keywords):
    """Says which daemons to use.

    There is no param for a token itself, because params are saved, shown and sent with query plans.
    """

    server = param(
        lambda value: ",".join(names(value)),
        "the daemons' addresses; by default BALLAST_SERVER, or else a private daemon",
    )
    tokenFile = param(TEXT, "a file with the token, at this path on the driver and the executors")
    tls = param(SWITCH, "whether to use TLS, with the system's authorities unless tlsCa is set")
    tlsCa = param(TEXT, "a file with the authority that signed the daemon's certificate")
    tlsCert = param(TEXT, "a file with the client's certificate, for mutual TLS")
    tlsKey = param(TEXT, "a file with that certificate's key")
    retrySeconds = param(NUMBER, "how long to wait for a daemon that has gone away")
    checkpoint = param(
        SWITCH,
        "stores the input on the executors, so that it is computed once; true by default. Turn it "
        "off only for a DataFrame that gives the same rows each time",
    )

    _defaults: Mapping[str, Any] = {"retrySeconds": RETRY_SECONDS}

    def _security(self) -> Security:
        return Security(None, *map(self._value, ["tokenFile", "tls", "tlsCa", "tlsCert", "tlsKey"]))

    def _job_options(self) -> dict[str, Any]:
        return self._keywords(_JOB_OPTIONS)

    def _checkpoints(self) -> bool:
        return self._value("checkpoint") is not False

    def _pool(self, frame: DataFrame) -> Pool:
        """Returns the pool of daemons. If none answers, it raises before Spark does any work."""
        on_one_machine = str(frame.sparkSession.conf.get("spark.master", "local")).startswith(
            "local"
        )
        server, seconds = self._value("server"), self._value("retrySeconds")
        if not (on_one_machine or addresses(server)):
            raise InvalidInputError(
                "the executors of a cluster cannot reach a private daemon: set server, or "
                "BALLAST_SERVER"
            )
        pool = shared_pool(server, self._security(), seconds)
        pool.check()
        return pool
