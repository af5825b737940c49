# One release of SimGrid, from the table that `smpi-repro simgrid install` also builds from.
# `fixes` names our fixes to its bugs, and `fixer` is the command that applies them.
{ pkgs, version, table, tune, fixes ? [ ], fixer ? null }:
let
  release = table.releases.${version} or table.releases."${version}.0" or null;
  name = if table.releases ? ${version} then version else "${version}.0";
  pin = table.nixpkgs.${version};
  known = builtins.attrNames (table.nixpkgs // table.releases);

  # Replaces literal text in those of the files that hold it, and fails if none does.
  replace = builtins.toFile "replace.pl" ''
    my ($name, $old, $new, @files) = @ARGV;
    @ARGV = grep { -f } @files;
    my $matches = 0;
    local ($^I, $/) = ("", undef);  # edit in place, a whole file at a time
    while (@ARGV) {
      $_ = <>;
      $matches += s/\Q$old\E/$new/g;
      print;
    }
    die "the fix $name matches nothing in @files\n" unless $matches;
  '';
  quote = text: "'${builtins.replaceStrings [ "'" ] [ "'\\''" ] text}'";
  apply = fixName:
    let fix = table.fixes.${fixName};
    in "perl ${replace} ${toString (map quote ([ fixName fix.old fix.new ] ++ fix.files))}";
  isStock = fixes == [ ];
  fixBugs = if isStock then [ ] else [ "${fixer} \"$out\" ${toString (map quote fixes)}" ];
in
if isStock && (pkgs.simgrid.version or null) == version then
  pkgs.simgrid
else if isStock && table.nixpkgs ? ${version} then
  (import (builtins.fetchTarball {
    url = "https://github.com/NixOS/nixpkgs/archive/${pin.rev}.tar.gz";
    inherit (pin) sha256;
  }) { }).simgrid
else if release == null then
  throw "No SimGrid ${version}. Choose one of: ${toString known}"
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
    buildInputs = [ pkgs.boost ] ++ (if isStock then [ ] else [ pkgs.eigen ]);
    # The scripts of old releases call these.
    propagatedBuildInputs = [ pkgs.perl pkgs.which ];
    postPatch = builtins.concatStringsSep "\n"
      (map apply release.fixes ++ fixBugs ++ [ "patchShebangs ." ]);
    # nixpkgs' hook would choose Release, whose NDEBUG takes out SimGrid's asserts and debug logs.
    # As in our own builds, no type adds flags, and tune.cmake says how to optimise.
    cmakeBuildType = "None";
    cmakeFlags = table.cmake.flags ++ [
      "-DCMAKE_INSTALL_INCLUDEDIR=include"
      "-DCMAKE_PROJECT_INCLUDE=${tune}"
    ];
  }
