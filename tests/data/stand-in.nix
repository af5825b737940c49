# Stands in for nixpkgs, with links to this machine's programs. `tools` is a folder of folders of links.
{ tools }:
let
  make = name: script: attributes: derivation ({
    inherit name;
    system = builtins.currentSystem;
    builder = "${tools}/shell/bash";
    # Nix kills a builder that closes its output before it exits, as cp does.
    args = [ "-ec" "${script}; exit 0" ];
    PATH = "${tools}/base";
  } // attributes);
  links = name: make name "mkdir $out; cp -a ${tools}/${name} $out/bin" { };
  stdenv = make "stdenv" ''mkdir $out; echo "$setup" > $out/setup'' {
    setup = ''
      PATH=${tools}/base
      for package in $packages; do PATH=$package/bin:$PATH; done
      export PATH
      runHook() { eval "''${!1}"; }
    '';
  };
in
{
  simgrid = links "simgrid";
  gcc = links "gcc";
  boost = links "boost";
  python3 = links "python" // {
    withPackages = choose:
      assert builtins.deepSeq (choose (builtins.fromJSON (builtins.readFile "${tools}/python.json"))) true;
      links "python";
  };
  writeShellScriptBin = name: text:
    make name ''mkdir -p $out/bin; printf '#!%s\n%s' $builder "$text" > $out/bin/$name; chmod +x $out/bin/$name''
      { inherit text; };
  cmake = links "cmake";
  perl = links "perl";
  which = links "which";
  fetchPypi = _: "${tools}/source";
  # It only configures. As in CMake's setup hook, the build type is Release unless cmakeBuildType is set.
  stdenv.mkDerivation = attributes: make attributes.pname ''
    for package in $nativeBuildInputs; do PATH=$package/bin:$PATH; done
    cmake -S $src -B $out -DCMAKE_BUILD_TYPE=''${cmakeBuildType:-Release} $cmakeFlags''
    attributes;
  mkShell = attributes: make "shell" "false" (attributes // { inherit stdenv; });
}
