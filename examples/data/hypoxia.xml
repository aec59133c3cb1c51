<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="hypoxia" name="A cell's response to low oxygen" timeUnits="minute" substanceUnits="item" extentUnits="item">
    <notes>
      <p xmlns="http://www.w3.org/1999/xhtml">
        A made-up example, with the shape of the real pathway. PHD uses oxygen to mark HIF, which is then quickly
        destroyed. Where oxygen is low, HIF lasts, and turns on the genes for PHD and VEGF. Amounts are molecules.
      </p>
    </notes>
    <listOfUnitDefinitions>
      <unitDefinition id="minute">
        <listOfUnits><unit kind="second" exponent="1" scale="0" multiplier="60"/></listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_minute">
        <listOfUnits><unit kind="second" exponent="-1" scale="0" multiplier="60"/></listOfUnits>
      </unitDefinition>
    </listOfUnitDefinitions>
    <listOfCompartments>
      <compartment id="cell" spatialDimensions="3" size="1" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="HIF" name="hypoxia-inducible factor" compartment="cell" initialAmount="50" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="HIF_OH" name="HIF that is marked" compartment="cell" initialAmount="0" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="PHD" name="prolyl hydroxylase" compartment="cell" initialAmount="200" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="VEGF" name="vascular growth factor" compartment="cell" initialAmount="10" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="oxygen" name="the pressure of oxygen, in mmHg" value="38" constant="true"/>
      <parameter id="half_oxygen" name="the pressure at which PHD works at half speed" value="100" constant="true"/>
      <parameter id="synthesis" name="HIF made in a minute" value="10" constant="true"/>
      <parameter id="marking" name="the rate of marking, for each PHD" value="0.004" units="per_minute" constant="true"/>
      <parameter id="destruction" name="the rate at which marked HIF is destroyed" value="100" units="per_minute" constant="true"/>
      <parameter id="basal" name="PHD made in a minute with no HIF" value="0.75" constant="true"/>
      <parameter id="induction" name="PHD or VEGF made in a minute, for each HIF" value="0.005" units="per_minute" constant="true"/>
      <parameter id="turnover" name="the rate at which PHD decays" value="0.005" units="per_minute" constant="true"/>
      <parameter id="secretion" name="the rate at which VEGF leaves" value="0.025" units="per_minute" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="making" name="HIF is made" reversible="false">
        <listOfProducts><speciesReference species="HIF" stoichiometry="1" constant="true"/></listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <ci>synthesis</ci>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="hydroxylation" name="PHD marks HIF" reversible="false">
        <listOfReactants><speciesReference species="HIF" stoichiometry="1" constant="true"/></listOfReactants>
        <listOfProducts><speciesReference species="HIF_OH" stoichiometry="1" constant="true"/></listOfProducts>
        <listOfModifiers><modifierSpeciesReference species="PHD"/></listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><divide/><apply><times/><ci>marking</ci><ci>PHD</ci><ci>HIF</ci><ci>oxygen</ci></apply><apply><plus/><ci>half_oxygen</ci><ci>oxygen</ci></apply></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="degradation" name="marked HIF is destroyed" reversible="false">
        <listOfReactants><speciesReference species="HIF_OH" stoichiometry="1" constant="true"/></listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>destruction</ci><ci>HIF_OH</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="feedback" name="PHD is made" reversible="false">
        <listOfProducts><speciesReference species="PHD" stoichiometry="1" constant="true"/></listOfProducts>
        <listOfModifiers><modifierSpeciesReference species="HIF"/></listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><plus/><ci>basal</ci><apply><times/><ci>induction</ci><ci>HIF</ci></apply></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="decay" name="PHD decays" reversible="false">
        <listOfReactants><speciesReference species="PHD" stoichiometry="1" constant="true"/></listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>turnover</ci><ci>PHD</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="expression" name="VEGF is made" reversible="false">
        <listOfProducts><speciesReference species="VEGF" stoichiometry="1" constant="true"/></listOfProducts>
        <listOfModifiers><modifierSpeciesReference species="HIF"/></listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>induction</ci><ci>HIF</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="release" name="VEGF leaves the cell" reversible="false">
        <listOfReactants><speciesReference species="VEGF" stoichiometry="1" constant="true"/></listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>secretion</ci><ci>VEGF</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
