import csv

from PIL import Image

from core.project.storage import load_project


def complete_test_camera(driver):
    driver.state.selection.select_frame(15)
    driver.trigger_action("add_test_camera")
    driver.select_option("Preset", "Draft")
    driver.complete_views()


def test_compare_ground_truth_lists_kept_runs_and_saves_a_csv(driver, tmp_path):
    complete_test_camera(driver)
    driver.trigger_action("keep_run")
    driver.type_text("Run name", "baseline")
    driver.select_option("Preset", "Standard")
    driver.complete_views()
    driver.trigger_action("compare_ground_truth")
    driver.wait_for_dialog()
    table = driver.find_widget("Metrics")
    run_names = [table.item(row_index, 0).text() for row_index in range(table.rowCount())]
    assert "baseline" in run_names
    assert len(set(run_names)) == 2
    driver.click("Save CSV…")
    driver.enter_file_path(tmp_path / "metrics")
    driver.wait_until_idle()
    with (tmp_path / "metrics.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == len(run_names)
    driver.click("Close")

    driver.save_project_as(tmp_path / "runs.pnet")
    assert [run.name for run in load_project(tmp_path / "runs.pnet").project.runs] == ["baseline"]
    driver.trigger_action("delete_runs")
    driver.click_row("Kept runs", 0)
    driver.press_keys("Space")
    driver.click("Delete")
    assert not driver.project.runs


def test_export_figure_writes_the_chosen_rows_in_either_format(driver, tmp_path):
    complete_test_camera(driver)
    for file_name in ("all.png", "all.pdf", "two.png"):
        driver.trigger_action("export_figure")
        if file_name == "two.png":
            driver.click_row("Rows", 0)
            driver.press_keys("Space")
        driver.click("Export…")
        driver.enter_file_path(tmp_path / file_name)
        driver.wait_until_idle()
    assert (tmp_path / "all.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(tmp_path / "two.png").height < Image.open(tmp_path / "all.png").height
