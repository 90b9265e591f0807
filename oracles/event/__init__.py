"""The `event` oracle, over a CalDAV calendar or an iCalendar feed."""

from donegate.oracles.event.block import EventBlock
from donegate.oracles.event.caldav import CaldavTarget
from donegate.oracles.event.events import EventObservation
from donegate.oracles.event.oracle import EventOracle
from donegate.oracles.event.targets import IcsTarget

__all__ = ["CaldavTarget", "EventBlock", "EventObservation", "EventOracle", "IcsTarget"]
