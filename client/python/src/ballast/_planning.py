"""Asks a daemon how to balance a table that is held in partitions."""

from ballast import _fields, _wire
from ballast._connection import Connection
from ballast._errors import BallastError
from ballast._pool import FailoverCall, Pool

# The call that takes each kind of request, and the kind of job that it plans.
_PLANS = {
    "PlanOversamplingRequest": ("PlanOversampling", "oversample"),
    "PlanUndersamplingRequest": ("PlanUndersampling", "undersample"),
}


def next_step(pool: Pool, request: _wire.Message, client: _fields.Client) -> _wire.Message:
    """Returns the step that follows the request's outcomes. It takes no daemon's turn.

    Its errors name options as that client does.
    """
    method, kind = _PLANS[request.DESCRIPTOR.name]
    fields = {field.name: value for field, value in request.ListFields()}

    def ask(connection: Connection) -> _wire.Message:
        return connection.call(method, **fields)

    try:
        return FailoverCall(pool, pool.first()).run(ask)
    except BallastError as error:
        error.args = (_fields.spell(str(error), kind, client),)
        raise
