def test_reference_panel_uses_one_mode_at_a_time(driver):
    state = driver.state
    automatic_ids = state.results.reference_ids.value

    driver.select_option("References", "Exactly these")
    assert driver.project.settings.references == tuple(sorted(automatic_ids))

    driver.type_text("Reference frames", "3; 09 3,15")
    driver.wait_until_idle()
    assert sorted(state.results.reference_ids.value) == [3, 9, 15]
    assert set(state.scene.displayed_point_cloud.fine.frame_ids) == {3, 9, 15}

    driver.type_text("Reference frames", "3, 999")
    assert driver.find_widget("Reference frames").text() == "3, 9, 15"
    assert "no usable frame 999" in driver.window.statusBar().currentMessage()

    driver.select_option("References", "Clustered")
    driver.wait_until_idle()
    assert driver.project.settings.references == "clustering"
    assert state.scene.reference_point_cloud.value is None


def test_reference_panel_names_a_listed_frame_that_is_held_out(driver):
    driver.select_tab("Frames")
    driver.click_row("Frames", 15)
    driver.trigger_action("add_test_camera")
    driver.select_option("References", "Exactly these")

    driver.type_text("Reference frames", "3, 15")

    assert "Not used, because held out: 15" in driver.get_label_text()
