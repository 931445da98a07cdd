"""Talking to the HTTP API."""

import io

import soundfile


def wav_bytes(samples, rate=16_000):
    soundfile.write(file := io.BytesIO(), samples, rate, format="WAV")
    return file.getvalue()


def heard(response):
    """Return the samples and the rate of an answer."""
    assert response.status_code == 200, response.text
    return soundfile.read(io.BytesIO(response.content))


def refusal(response):
    error = response.json()["error"]
    return response.status_code, error["code"], error["message"]


def ended(client, response):
    """Wait for the job that a request has started."""
    assert response.status_code == 202, response.text
    assert response.headers["location"] == response.json()["url"]
    return client.get(f"/jobs/{response.json()['id']}", params={"wait": 280}).json()
