from unittest.mock import patch

QUICK = {
    "kind": "light",
    "network": "small",
    "pitch_method": "pm",
    "learning_rate": 3e-4,
    "batch_size": 2,
}


def only_sound():
    """The loop's silent examples would be most of a dataset this small."""
    return patch("rvc_train.loop.run._SILENT_EXAMPLES", 0)
