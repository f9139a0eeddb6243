from tests.support.window_driver import wait_until


def test_completion_settings_name_invalid_weights_and_restore_the_default(driver, tmp_path):
    (tmp_path / "custom.safetensors").write_text("not weights")
    driver.select_tab("Run")
    driver.select_option("Preset", "Draft")
    driver.trigger_action("choose_weights")
    driver.enter_file_path(tmp_path / "custom.safetensors")
    wait_until(lambda: "custom.safetensors" in driver.get_label_text())

    driver.trigger_action("complete_views")
    assert "custom.safetensors" in driver.dismiss_error()

    driver.trigger_action("use_default_weights")
    driver.complete_views()
