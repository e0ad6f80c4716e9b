import json

from sthog.wire.link import Link, Message
from tools.servers import Mosquitto, until

CONTROL = "$CONTROL/dynamic-security/v1"


def test_a_subscription_that_the_broker_refuses_for_a_while_is_asked_for_again(tmp_path, caplog):
    rights = {"publishClientSend": True, "publishClientReceive": True, "subscribe": False, "unsubscribe": True}
    rules = {
        "defaultACLAccess": rights,
        "roles": [{"rolename": "admin", "acls": [{"acltype": "publishClientSend", "topic": CONTROL, "allow": True}]}],
        "groups": [{"groupname": "all", "roles": [{"rolename": "admin"}]}],
        "anonymousGroup": "all",
    }
    (file := tmp_path / "rules.json").write_text(json.dumps(rules))
    settings = f"allow_anonymous true\nplugin mosquitto_dynamic_security.so\nplugin_opt_config_file {file}"
    with Mosquitto(tmp_path, settings) as mosquitto, Link(mosquitto.broker, ["door"]) as link:
        until(lambda: link.connected)
        assert "refuses a subscription to 'door'" in caplog.text
        link.publish("door", "open", retain=True)
        allow = {"command": "setDefaultACLAccess", "acls": [{"acltype": "subscribe", "allow": True}]}
        link.publish(CONTROL, json.dumps({"commands": [allow]}))
        (heard,) = until(lambda: [news for news in link.news() if isinstance(news, Message)])
    assert heard.payload == b"open"
