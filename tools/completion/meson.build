# It has a folder of its own, since its file has the name of the command's.
custom_target('completion', output: 'hookcheck', command: [main, '--bash-completion'], capture: true,
  install: true, install_dir: get_option('datadir') / 'bash-completion' / 'completions')
