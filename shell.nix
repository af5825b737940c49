# nix-shell --pure --run "nox -s reproduce"     SimGrid 4.1, as nixpkgs has it
# nix-shell --argstr simgrid 3.28               another release; see docs/simgrid.md
# nix-shell --argstr simgrid 4.1+fixed          with our fixes; see docs/simgrid.md
{
  pkgs ? import (builtins.fetchTarball {
    url = "https://github.com/NixOS/nixpkgs/archive/5880666fd9eb563038431edb35c2d0aa595884e6.tar.gz";
    sha256 = "sha256-OURZPknrTjQrlNyxPdqzyqmU/81Wes1CUP/Ft1Rv/YI=";
  }) { },
  simgrid ? null,
}:
let
  # A version, and after each + the name of a fix.
  wanted = builtins.filter builtins.isString (builtins.split "[+]" simgrid);
  toolkit =
    if simgrid == null then
      pkgs.simgrid
    else
      import ./src/smpi_repro/simgrid/build/simgrid.nix {
        inherit pkgs;
        version = builtins.head wanted;
        fixes = map (name: if name == "fixed" then "all" else name) (builtins.tail wanted);
        fixer = "PYTHONPATH=${source} ${python}/bin/python -P -m smpi_repro.simgrid.build.fix_in_place";
        table = builtins.fromTOML (builtins.readFile ./src/smpi_repro/simgrid/build/releases.toml);
        tune = ./src/smpi_repro/simgrid/build/tune.cmake;
      };

  # Without Python's caches, or each run would make Nix build SimGrid again.
  source = builtins.filterSource (path: _: baseNameOf path != "__pycache__") ./src;

  # The dependencies and extras of pyproject.toml, but for otf2.
  python = pkgs.python3.withPackages (ps: [
    ps.bokeh
    ps.click
    ps.dask-jobqueue
    ps.distributed
    ps.hypothesis
    ps.jinja2
    ps.markupsafe
    ps.matplotlib
    ps.nox
    ps.numpy
    ps.packaging
    ps.platformdirs
    ps.polars
    ps.psutil
    ps.pydantic
    ps.pydantic-core
    ps.pytest
    ps.pytest-xdist
    ps.rich
    ps.tomli-w
  ]);

  smpi-repro = pkgs.writeShellScriptBin "smpi-repro" ''
    exec ${python}/bin/python -P -m smpi_repro "$@"
  '';
in
pkgs.mkShell {
  # Our replayer is compiled on first use, against headers of SimGrid that include Boost's.
  packages = [ toolkit python smpi-repro pkgs.gcc ];
  buildInputs = [ pkgs.boost ];

  # The package runs from this checkout. noxfile.py sees this variable, and installs nothing.
  SMPI_REPRO_SOURCE = toString ./src;
  PYTEST_PLUGINS = "smpi_repro.pytest_plugin";
  shellHook = ''
    export PYTHONPATH="$SMPI_REPRO_SOURCE''${PYTHONPATH:+:$PYTHONPATH}"
  '';
}
