"""No board: the node runs on this computer, under `gossipfit run`."""

from gossipfit_boards.profiles._profile import Profile

PROFILE = Profile(
    name="host",
    chip="host",
    port="cpython",
    machine_words=(),
    flash_method=None,
    heap_bytes=64_000_000,
    pins=(),
    adc_pins=(),
    image_url=None,
)
