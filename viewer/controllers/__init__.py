"""Controllers submit jobs and apply their results to the models. They open no dialogs."""
