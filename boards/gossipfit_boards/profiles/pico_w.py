"""The Raspberry Pi Pico W. GPIO 23, 24, 25 and 29 belong to the radio."""

from gossipfit_boards.profiles._profile import Profile

PROFILE = Profile(
    name="pico-w",
    chip="rp2040",
    port="rp2",
    machine_words=("Pico W",),
    flash_method="uf2",
    uf2_families=(0xE48BFF56,),
    usb_ids=((0x2E8A, 0x0005),),
    heap_bytes=190_000,
    pins=(*range(23), 26, 27, 28),
    adc_pins=(26, 27, 28),
)
