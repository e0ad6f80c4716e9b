"""Runs under Home Assistant's own Python: its core with MQTT and the automations, and nothing that looks outward.

It keeps the entities' states and the notifications in FOLDER/seen.json.
"""

import asyncio
import json
import sys
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader, setup
from homeassistant.components.mqtt.const import CONFIG_ENTRY_MINOR_VERSION, CONFIG_ENTRY_VERSION
from homeassistant.util.yaml import load_yaml


async def main(folder, broker_port):
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    hass.config.components.update(("http", "file_upload"))  # MQTT wants them only for its dialogs
    config = {"automation": [load_yaml(path) for path in folder.glob("*.automation")]}
    assert await setup.async_setup_component(hass, "homeassistant", config)
    await hass.config_entries.async_add(
        config_entries.ConfigEntry(
            domain="mqtt",
            title="Mosquitto",
            data={"broker": "127.0.0.1", "port": broker_port},
            options={},
            source="user",
            version=CONFIG_ENTRY_VERSION,
            minor_version=CONFIG_ENTRY_MINOR_VERSION,
            unique_id=None,
            discovery_keys={},
            subentries_data=None,
        )
    )
    notified = []
    hass.services.async_register("notify", "notify", lambda call: notified.append(call.data["message"]))
    assert await setup.async_setup_component(hass, "automation", config)
    await hass.async_start()
    while True:
        states = {state.entity_id: state.state for state in hass.states.async_all()}
        types = {state.entity_id: state.attributes.get("event_type") for state in hass.states.async_all("event")}
        (folder / "draft").write_text(json.dumps({"states": states, "event_types": types, "notified": notified}))
        (folder / "draft").replace(folder / "seen.json")
        await asyncio.sleep(0.1)


asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
