# One release of SimGrid, from the table that `smpi-repro simgrid install` also builds from.
{ pkgs, version, table, tune }:
let
  release = table.releases.${version} or table.releases."${version}.0" or null;
  name = if table.releases ? ${version} then version else "${version}.0";
  pin = table.nixpkgs.${version};
  apply = fix: builtins.concatStringsSep "\n" (map
    (file: "[ ! -f ${file} ] || sed -i 's/${fix.old}/${fix.new}/g' ${file}")
    fix.files);
in
if (pkgs.simgrid.version or null) == version then
  pkgs.simgrid
else if table.nixpkgs ? ${version} then
  (import (builtins.fetchTarball {
    url = "https://github.com/NixOS/nixpkgs/archive/${pin.rev}.tar.gz";
    inherit (pin) sha256;
  }) { }).simgrid
else if release == null then
  throw "No SimGrid ${version}. Choose one of: ${toString (builtins.attrNames (table.nixpkgs // table.releases))}"
else
  pkgs.stdenv.mkDerivation {
    pname = "simgrid";
    inherit version;
    src = pkgs.fetchPypi {
      pname = "simgrid";
      version = name;
      inherit (release) sha256;
    };
    nativeBuildInputs = [ pkgs.cmake pkgs.perl pkgs.python3 ];
    buildInputs = [ pkgs.boost ];
    # The scripts of old releases call these.
    propagatedBuildInputs = [ pkgs.perl pkgs.which ];
    postPatch = builtins.concatStringsSep "\n"
      ([ "patchShebangs ." ] ++ map (fix: apply table.fixes.${fix}) release.fixes);
    cmakeFlags = table.cmake.flags ++ [ "-DCMAKE_INSTALL_INCLUDEDIR=include" "-DCMAKE_PROJECT_INCLUDE=${tune}" ];
  }
