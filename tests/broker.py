"""A real MQTT broker for tests."""

import json
import socket
import subprocess
import threading

from paho.mqtt import client as paho
from support import free_port, wait_until, write_text


class Broker:
    """Mosquitto on loopback, with a subscriber whose session it keeps across a restart."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self.received = free_port(), []
        text = (
            f"listener {self.port} 127.0.0.1\n{settings}\npersistence true\npersistence_location {folder}/\nuser root\n"
        )
        self._config = write_text(folder / "mosquitto.conf", text)
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, "shore", clean_session=False)
        self.client.on_message = lambda _client, _data, message: self.received.append(
            (message.topic, json.loads(message.payload))
        )
        self.client.reconnect_delay_set(1, 1)

    def start(self):
        self._process = subprocess.Popen(["mosquitto", "-c", self._config], stderr=subprocess.DEVNULL)

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_until(listening)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def events(self):
        return {(line["event"], line["state"]): topic for topic, line in self.received if line["type"] == "event"}

    def __enter__(self):
        self.start()
        subscribed = threading.Event()
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("localhost", self.port)
        self.client.subscribe("#", qos=1)
        self.client.loop_start()
        assert subscribed.wait(30)
        return self

    def __exit__(self, *exception):
        self.client.loop_stop()
        self.stop()
