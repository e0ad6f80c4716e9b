import json
import threading

from paho.mqtt.client import CallbackAPIVersion, Client


class Subscriber:
    """A plain paho client, as a user would write it."""

    def __init__(self, port, *topics, tls=None, login=None):
        self.messages, self.subscribed = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2)
        if tls:
            self.client.tls_set(*map(str, tls))
        if login:
            self.client.username_pw_set(*login)
        self.client.reconnect_delay_set(0.1, 0.3)
        self.client.on_connect = lambda client, *_: client.subscribe([(t, 1) for t in topics or ["sthog/+/events/#"]])
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect_async("127.0.0.1", port)

    def __enter__(self):
        self.client.loop_start()
        assert self.subscribed.wait(30)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def on(self, ending):
        return [message.payload for message in list(self.messages) if message.topic.endswith(ending)]

    def events(self, *kinds):
        once = {(e := json.loads(m.payload))["id"]: e for m in list(self.messages) if "/events/" in m.topic}
        return [event for event in once.values() if not kinds or event["type"] in kinds]
