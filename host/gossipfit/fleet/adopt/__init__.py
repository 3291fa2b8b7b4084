"""From the sensors that announce themselves on a broker to a fleet file."""
