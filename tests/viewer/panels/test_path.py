def test_path_panel_reorders_and_removes_keyframes_and_edits_the_timing(driver):
    selection = driver.state.selection
    driver.trigger_action("add_path")
    driver.trigger_action("add_keyframes")
    assert selection.path.keyframe_ids == (1, 2, 1)

    driver.click_row("Keyframes", 1)
    assert selection.camera_ids.value == (2,)
    driver.click("Earlier")
    assert selection.path.keyframe_ids == (2, 1, 1)
    driver.click("Later")
    driver.click("Remove")
    assert selection.path.keyframe_ids == (1, 1)

    driver.type_text("Duration", 2)
    driver.type_text("FPS", 12)
    assert "2 s · 24 frames" in driver.get_label_text()
